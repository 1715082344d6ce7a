"""`shadergen run` and `shadergen explain`, on the installed driver."""

import numpy as np
import pytest

from support import shadergen
from support.arrays import BACKENDS, ROW, X, assert_close, rms
from support.inprocess import invoke, report


@pytest.mark.parametrize("backend", BACKENDS)
def test_with_no_driver_the_error_says_how_to_get_one(custom_pack, tmp_path, backend):
    arguments = ["explain", "rms_norm", "--pack", custom_pack, "--input", "x=f32[1,1]"]
    env = {"VK_DRIVER_FILES": tmp_path / "none.json"}
    done = shadergen(*arguments, "--backend", backend, env=env, status=1)
    assert "shadergen toolchain install" in done.stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_run_reads_and_writes_npy_files(custom_pack, tmp_path, backend):
    np.save(tmp_path / "x.npy", np.asfortranarray(X))
    np.save(tmp_path / "gamma.npy", ROW)
    call = ["run", "rms_norm", "--pack", custom_pack, "--backend", backend]
    call += ["--input", "x=x.npy", "--input", "gamma=gamma.npy", "--set", "epsilon=1e-1"]
    done = shadergen(*call, "--output", "y=y.npy", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("y: float32[3, 8], in y.npy\n", "")
    assert_close(np.load(tmp_path / "y.npy"), rms(X, ROW, 0.1))
    assert np.array2string(np.load(tmp_path / "y.npy")) in invoke(*call, cwd=tmp_path).stdout

    np.save(tmp_path / "x.npy", X[:0])
    answer = report(*call, "--output", "y=x.npy", cwd=tmp_path)
    assert answer["outputs"] == {"y": {"dtype": "float32", "shape": [0, 8], "file": "x.npy"}}


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("--input x=absent.npy", "absent.npy"),
        ("--input x=text.npy", "not a .npy array"),
        ("--input x=cut.npy", "not a .npy array"),
        ("--input x=unclosed.npy", "not a .npy array"),
        ("--input x=objects.npy", "not a .npy array"),
        ("--input x=words.npy", "wrong types"),
        ("--input x=scalar.npy", "has the shape []"),
        ("--input x=x.npy --input x=x.npy", "`x` is given twice"),
        ("--input x=x.npy --set x=1", "`x` is given twice"),
        ("--input x=x.npy --set epsilon=tiny", "cannot be 'tiny'"),
        ("--input x=x.npy --output z=z.npy", "no output `z`"),
        ("--input x=x.npy --output y=absent/y.npy", "absent/y.npy"),
    ],
)
def test_run_explains_bad_input(custom_pack, tmp_path, words, phrase):
    arrays = {"x": X, "objects": [{}], "words": [["a"]], "scalar": np.float32(1)}
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    whole = (tmp_path / "x.npy").read_bytes()
    (tmp_path / "text.npy").write_text("1 2 3")
    (tmp_path / "cut.npy").write_bytes(whole[:-4])
    (tmp_path / "unclosed.npy").write_bytes(whole.replace(b"}", b" ", 1))
    done = invoke("run", "rms_norm", "--pack", custom_pack, *words.split(), cwd=tmp_path, status=1)
    assert phrase in done.stderr


def test_explain_shows_the_variant_its_passes_and_those_passed_over(library, tmp_path):
    call = ["explain", "reduce", "--pack", library.folder, "--set", "op=max", "--input"]
    variants = {variant.id: variant for variant in library.op("reduce").variants}
    answer = report(*call, "x=f16[1,100001,1]", cwd=tmp_path)
    chosen = variants[answer["variant"]]
    assert chosen.axes == {"dtype": "f16", "op": "max"}
    assert [step["name"] for step in answer["passes"]] == [step.name for step in chosen.passes]
    assert len(chosen.passes) == 2
    assert answer["buffers"]["x"] == {"dtype": "f16", "shape": [1, 100001, 1], "bytes": 200004}
    rivals = [name for name, variant in variants.items() if variant.axes == chosen.axes]
    earlier = rivals[: rivals.index(chosen.id)]
    assert earlier and [each["variant"] for each in answer["passedOver"]] == earlier

    np.save(tmp_path / "x.npy", np.zeros((1, 100001, 1), np.float16))
    text = invoke(*call, "x=x.npy", cwd=tmp_path).stdout
    assert text.startswith(f"{chosen.id}, on {answer['device']}")
    assert all(each["reason"] in text for each in answer["passedOver"])
    assert all(" x ".join(map(str, step["grid"])) in text for step in answer["passes"])


@pytest.mark.parametrize(
    ("tensor", "phrase"),
    [
        ("f64[3,8]", "wrong types"),
        ("f32[]", "has the shape []"),
        ("f32[999999999999999999,8]", "no variant can run this call"),
        ("f32[3,-8]", "a type and shape, such as f32[3,8]"),
    ],
)
def test_explain_explains_bad_input(custom_pack, tmp_path, tensor, phrase):
    call = ["explain", "rms_norm", "--pack", custom_pack, "--input", f"x={tensor}"]
    assert phrase in invoke(*call, cwd=tmp_path, status=1).stderr
