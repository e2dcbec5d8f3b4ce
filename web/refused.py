"""A form that was turned down. Its page is shown again, with the reason and all that was typed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from starlette.datastructures import FormData, UploadFile

from kerneljudge.contest.errors import Refusal
from kerneljudge.contest.revisions import ChangedField, Stale

# The hidden fields that say what a form was made from.
BASIS = ("revision", "base")
# Ticked for each file that was chosen and that the browser no longer holds, as `FIELD:FILENAME`.
LOST_FILE = "lost_file"
# The fields that hold work, and never a secret.
PROSE = (
    "title",
    "text",
    "question",
    "description",
    "reason",
    "source",
    "reference",
    "statement_en",
    "statement_zh",
    "manifest",
)


class Typed(FormData):
    """What a form's fields show again. An outdated field shows what the server has now."""

    def __init__(self, form: FormData, outdated: Collection[str] = ()) -> None:
        super().__init__(form)
        self.outdated = outdated

    @property
    def lost_files(self) -> dict[str, str]:
        """By field: the name of a file that was to come with the form, and has not."""
        ticked = (str(each).partition(":") for each in self.getlist(LOST_FILE))
        return {field: name for field, _, name in ticked if field not in self._files}

    def file_name(self, field: str) -> str:
        """A page cannot fill a file field, so it asks for this one again."""
        return (self.lost_files | self._files).get(field, "")

    @property
    def texts(self) -> dict[str, str]:
        return {name: text for name in PROSE if isinstance(text := self.get(name), str) and text.strip()}

    @property
    def _files(self) -> dict[str, str]:
        return {field: file.filename for field, file in self.items() if isinstance(file, UploadFile) and file.filename}


@dataclass(frozen=True)
class Refused:
    action: str
    typed: FormData
    refusal: Refusal

    @property
    def changed(self) -> list[ChangedField]:
        """What someone else has changed since the form was made."""
        return self.refusal.fields if isinstance(self.refusal, Stale) else []

    @cached_property
    def merged(self) -> Typed:
        """Sent again, it undoes nothing that the other has changed, unless the sender has changed the same field."""
        theirs = [field.name for field in self.changed if not field.contested]
        return Typed(self.typed, (*theirs, *BASIS) if self.changed else ())
