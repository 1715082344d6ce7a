"""Ctrl-C at any step of `vendor` loses neither the folder's options nor the guard on hand edits."""

import itertools
import os
import shutil

import pytest

from export.project import built
from shadergen.export import sync
from shadergen.export.generate import generate
from shadergen.export.lockfile import LOCK, read_lock
from shadergen.pack.reader import Pack
from support import contents
from support.inprocess import invoke, report

OPTIONS = ["--lang", "c", "--prefix", "my", "--where", "negate"]


@pytest.fixture(scope="module")
def newer_pack(tmp_path_factory):
    """A shader changes, one goes and one comes."""
    changes = {"1.0 if": "1.5 if", "[plain, add_one]": "[same, add_one]"}
    return built(tmp_path_factory.mktemp("newer"), replace=changes)


@pytest.fixture(scope="module")
def folders(scale_pack, newer_pack, tmp_path_factory):
    """A folder as each of the two packs makes it."""
    where = tmp_path_factory.mktemp("folders")
    for name, pack in (("old", scale_pack), ("new", newer_pack)):
        invoke("vendor", pack, name, *OPTIONS, cwd=where)
    return where


def interruptions(folders, newer_pack, tmp_path):
    """A copy of the old folder for each change to the disk at which its update can be stopped."""
    export = generate(Pack(newer_pack), read_lock(folders / "old").options)
    for step in itertools.count():
        destination = shutil.copytree(folders / "old", tmp_path / str(step))
        calls = itertools.count()

        def stopping(original, step=step, calls=calls):
            def call(*arguments, **options):
                if next(calls) == step:
                    raise KeyboardInterrupt
                return original(*arguments, **options)

            return call

        try:
            with pytest.MonkeyPatch.context() as patch:
                for name in ("replace", "unlink"):
                    patch.setattr(os, name, stopping(getattr(os, name)))
                sync.write(destination, export)
        except KeyboardInterrupt:
            yield destination
        else:
            assert step > 8
            return


def test_the_same_command_mends_the_folder(folders, newer_pack, tmp_path):
    old, new = contents(folders / "old"), contents(folders / "new")
    export = generate(Pack(newer_pack), read_lock(folders / "old").options)
    for step, destination in enumerate(interruptions(folders, newer_pack, tmp_path)):
        whole = contents(destination) in (old, new)
        invoke("vendor", "--check", destination, cwd=tmp_path, status=0 if whole else 1)
        assert read_lock(destination).options == export.lock.options
        # Generating the files is most of the command's time, so most steps reuse them.
        if step % 8:
            sync.write(destination, export)
        else:
            invoke("vendor", newer_pack, destination, cwd=tmp_path)
        assert contents(destination) == new


def test_a_hand_edit_is_still_told_from_what_was_half_written(
    folders, scale_pack, newer_pack, tmp_path
):
    lock = (folders / "old" / LOCK).read_bytes()
    stopped = interruptions(folders, newer_pack, tmp_path)
    *_, destination = (each for each in stopped if (each / LOCK).read_bytes() == lock)
    edited = shutil.copytree(destination, tmp_path / "edited")
    names = ["my_scale.h", "shaders/scale/scale-same-negate-workgroupSize64.comp"]
    for name in names:
        (edited / name).write_text((edited / name).read_text() + "// mine")
    before = contents(edited)
    errors = report("vendor", newer_pack, ".", cwd=edited, status=1)["diagnostics"]
    assert [each["file"] for each in errors if "edited by hand" in each["message"]] == names
    assert contents(edited) == before

    invoke("vendor", scale_pack, destination, cwd=tmp_path)
    assert contents(destination) == contents(folders / "old")


def test_a_first_run_that_was_stopped_is_finished(folders, scale_pack, tmp_path, monkeypatch):
    def replace(source, target, original=os.replace):
        if str(target).endswith(LOCK):
            raise KeyboardInterrupt
        original(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        invoke("vendor", scale_pack, "ops", *OPTIONS, cwd=tmp_path, status=1)
    invoke("vendor", scale_pack, "ops", *OPTIONS, cwd=tmp_path)
    assert contents(tmp_path / "ops") == contents(folders / "old")
