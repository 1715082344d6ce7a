"""Smaller copies of a pack, for tests whose cost would otherwise grow with the library."""

from shadergen.files import sha256
from shadergen.pack.reader import Pack
from support.manifests import write_manifest


def subset(source, folder, choose, stand_ins=False):
    """A pack of the variants that `choose` picks from each op.

    With `stand_ins`, each shader is replaced by a few bytes of its own. A planner never looks
    inside one, and compiling them is most of a host's build.
    """
    pack = Pack(source)
    for op in pack.manifest.ops.values():
        op.variants = choose(op)
        ids = {variant.id for variant in op.variants}
        op.prefer = [each for each in op.prefer if each.variant in ids]
        hashes = {}
        for file in op.files():
            if file.path not in hashes:
                data = file.sha256.encode() if stand_ins else pack.read(file)
                (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
                (folder / file.path).write_bytes(data)
                hashes[file.path] = sha256(data)
            file.sha256 = hashes[file.path]
    write_manifest(folder, pack.manifest)
    return folder
