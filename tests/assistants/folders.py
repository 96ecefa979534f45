"""A folder of text files, to write and to compare."""


class Folder:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())

    def files(self):
        found = (file for file in self.root.rglob("*") if file.is_file())
        return {f.relative_to(self.root).as_posix(): f.read_bytes().decode() for f in found}
