"""An export leaves the files of another folder's export alone."""

import pytest

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.mark.parametrize("name", ["markdown", "cursor", "jsonl"])
def test_another_folder_does_not_replace_an_export(project, sovara, tmp_path, name):
    def contents():
        return {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}

    project.publish("Refunds", path="a")
    project.publish("Parcels", path="b")
    sovara(f"lessons export out --format {name} --path a")
    before = contents()

    refusal = sovara(f"lessons export out --format {name} --path b").error
    assert "holds an export of the folder a/" in refusal["message"]
    assert contents() == before

    for file in before:
        if not file.name.startswith("."):
            file.unlink()
    assert sovara(f"lessons export out --format {name} --path b")["written"] == 1
