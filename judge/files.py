"""Folders and zips from strangers, read into memory as `{relative path: content}` within fixed limits."""

import io
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kerneljudge.judge.text import Text, say

MIB = 1 << 20
MAX_PATH_BYTES = 240
MAX_DEPTH = 16
# Of a zip's directory, which also lists folders and all that is dropped, such as .git.
MAX_ZIP_ENTRIES = 10_000
MAX_ZIP_DIRECTORY_BYTES = 2 * MIB

_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
_UTF8_NAME_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1
_ENTRY_SIGNATURE = b"PK\x01\x02"
# Those that Unicode does not count as another form of the ASCII sign.
_LOOKALIKES = dict(zip("“”‘’【】。、–—−×\u200b", "\"\"''[].,---* ", strict=True))


class FileError(Exception):
    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text


@dataclass(frozen=True, kw_only=True)
class FileLimits:
    count: int = 1000
    total_bytes: int = 64 * MIB

    def check(self, count: int, total_bytes: int) -> None:
        if count > self.count:
            raise FileError(say("Too many files: the limit is $limit.", limit=self.count))
        if total_bytes > self.total_bytes:
            limit = f"{self.total_bytes / MIB:g}"
            raise FileError(say("Too large: the limit is $limit MiB in all, unpacked.", limit=limit))


DEFAULT_LIMITS = FileLimits()


def read_file(path: Path, limits: FileLimits = DEFAULT_LIMITS) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.total_bytes + 1)
    except OSError as error:
        raise _unreadable(path, error) from error
    limits.check(1, len(content))
    return content


def read_folder(path: Path, limits: FileLimits = DEFAULT_LIMITS) -> dict[str, bytes]:
    """Every file under a folder, but for dot files and what operating systems leave behind. Links are refused."""
    files: dict[str, bytes] = {}
    total = 0
    try:
        for name, file in _walk(path, ""):
            total += file.stat().st_size
            limits.check(len(files) + 1, total)
            _add(files, name, read_file(file, limits))
    except OSError as error:
        raise _unreadable(Path(error.filename or path), error) from error
    return files


def unpack_zip(data: bytes, limits: FileLimits = DEFAULT_LIMITS) -> dict[str, bytes]:
    """What `read_folder` gives for the folder that was zipped. Folders that only wrap all the rest are dropped."""
    limits.check(0, len(data))
    files: dict[str, bytes] = {}
    try:
        with _open_zip(data) as archive:
            members = list(_members(archive))
            # Members that share their compressed bytes would each have them inflated again.
            if sum(member.compress_size for _, member in members) > len(data):
                raise zipfile.BadZipFile("Overlapped entries")
            limits.check(len(members), sum(member.file_size for _, member in members))
            for name, member in members:
                with archive.open(member) as file:
                    # With a size, so that a member which lies about its own is never inflated past it.
                    _add(files, name, file.read(member.file_size + 1))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError) as error:
        raise FileError(say("This is not a readable zip file: $reason.", reason=error)) from error
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    if clashes := sorted(folders & files.keys()):
        raise FileError(say("$name is both a file and a folder.", name=clashes[0]))
    return unwrap(files)


def unwrap(files: dict[str, bytes]) -> dict[str, bytes]:
    """Drop the folders that hold nothing but all the rest."""
    while all("/" in name for name in files) and len({name.partition("/")[0] for name in files}) == 1:
        files = {name.partition("/")[2]: content for name, content in files.items()}
    return files


def pack_zip(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes: order and dates are fixed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def write_folder(path: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        file = path / checked_path(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for entry in sorted(folder.iterdir()):
        if is_clutter(entry.name):
            continue
        name = checked_path(prefix + entry.name)
        if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
            raise _not_plain(name)
        if entry.is_dir():
            yield from _walk(entry, name + "/")
        else:
            yield name, entry


class _ZipSource(io.BytesIO):
    """zipfile reads the directory in one piece, and parses every entry of it before they can be counted."""

    opening = True

    def read(self, size: int | None = -1, /) -> bytes:
        piece = super().read(size)
        if self.opening and (len(piece) > MAX_ZIP_DIRECTORY_BYTES or piece.count(_ENTRY_SIGNATURE) > MAX_ZIP_ENTRIES):
            raise FileError(
                say(
                    "Too many files: a zip may list $limit, with its folders and hidden files such as .git.",
                    limit=MAX_ZIP_ENTRIES,
                )
            )
        return piece


def _open_zip(data: bytes) -> zipfile.ZipFile:
    source = _ZipSource(data)
    archive = zipfile.ZipFile(source)
    source.opening = False
    return archive


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    for member in archive.infolist():
        written = _member_name(member).replace("\\", "/")
        name = checked_path(written)
        if written.endswith("/") or any(map(is_clutter, name.split("/"))):
            continue
        if stat.S_ISLNK(member.external_attr >> 16):
            raise _not_plain(name)
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise FileError(say("$name is encrypted. Make the zip without a password.", name=name))
        # zipfile inflates bzip2 and LZMA without a bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FileError(say("$name uses an unusual compression method. Use Deflate.", name=name))
        yield name, member


def _member_name(member: zipfile.ZipInfo) -> str:
    """zipfile takes a name for CP437 unless the zip says UTF-8."""
    if member.flag_bits & _UTF8_NAME_FLAG:
        return member.orig_filename
    return text_of(member.orig_filename.encode("cp437"))


def text_of(content: bytes) -> str:
    """Where nothing says how text is encoded, Chinese Windows has written GBK and everything else UTF-8."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("gb18030", errors="replace")


def checked_path(written: str) -> str:
    # macOS stores accented letters decomposed.
    path = PurePosixPath(unicodedata.normalize("NFC", written))
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in written):
        raise FileError(say("The file name $name has a character that cannot be printed.", name=ascii(written[:80])))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:", written):
        raise FileError(say("The path $name leads outside the folder.", name=written[:MAX_PATH_BYTES]))
    if len(path.parts) > MAX_DEPTH or len(str(path).encode()) > MAX_PATH_BYTES:
        raise FileError(
            say(
                "The path $name is too long: the limit is $size bytes and $depth levels.",
                name=written[:80],
                size=MAX_PATH_BYTES,
                depth=MAX_DEPTH,
            )
        )
    return str(path)


def natural_order(name: str) -> str:
    """A key that sorts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(8), name)


def lookalike_in(code: str) -> Text | None:
    """Names the first sign that an input method or a word processor has put in the place of an ASCII one."""
    for letter in code:
        meant = _LOOKALIKES.get(letter) or unicodedata.normalize("NFKC", letter)
        if letter.isascii() or len(meant) > 1 or not meant.isascii():
            continue
        sign = f"U+{ord(letter):04X}"
        if meant == " ":
            return say("there is an unusual space ($sign) where a plain one is needed", sign=sign)
        return say("there is a $letter ($sign) where the plain $meant is needed", letter=letter, sign=sign, meant=meant)
    return None


def is_clutter(part: str) -> bool:
    return part.startswith(".") or part in _CLUTTER


def _add(files: dict[str, bytes], name: str, content: bytes) -> None:
    if name in files:
        raise FileError(say("$name is there twice.", name=name))
    files[name] = content


def _not_plain(name: str) -> FileError:
    return FileError(say("$name is a link or a special file. Put a copy of the file there.", name=name))


def _unreadable(path: Path, error: OSError) -> FileError:
    return FileError(say("Cannot read $path: $reason.", path=path, reason=error.strerror))


def suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower()
