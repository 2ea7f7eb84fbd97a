"""What the usual names of folders, columns and variables mean."""

import re
from unicodedata import normalize

from nanni_port.errors import InputError
from nanni_port.io.options import ReadOptions

TRAIN, TEST, EVALUATION, VALIDATION = "train", "test", "evaluation", "validation"

_ROLES = {
    TRAIN: "train|training|trn",
    TEST: "test|testing|tests|tst",
    EVALUATION: "eval|evaluation|holdout|heldout",
    VALIDATION: "val|valid|validate|validation|dev",
}
_FILLER = "(?:set|data|dataset|images|imgs|labels)?"
_FOLD = re.compile(r"(k?fold|split|cv)[-_ ]?\d+", re.IGNORECASE)

# Each column's headings, the preferred one first. Case, spaces and a plural do not matter.
_HEADINGS = {
    "path": "path filepath imagepath imgpath audiopath relativepath file filename imagefile "
    "imagefilename audiofile audiofilename slicefilename fname image imagename img imgname "
    "audio wav beginpath beginfile soundfile recordingfile imageid imgid fileid id",
    "label": "label class classname category labelname classlabel target classid labelid "
    "choice annotation species speciescode commonname",
    "start": "start starttime startsec startseconds begin begintime onset",
    "end": "end endtime endsec endseconds stop stoptime offset",
    "offset": "fileoffset",
    "fold": "fold split kfold foldid foldnumber cvfold subset set partition datasetsplit "
    "istrain istraining istest isvalid isval",
}
_ID = "(id|no|nr|num|number|name|code|idx|index|uid)"
_GROUPS = (
    "group|patient|subject|participant|person|speaker|individual|donor|slide|specimen|recording"
)
_NUMBERED_GROUPS = "case|lesion|animal|mouse|study|video|session|user|writer"
_GROUP = re.compile(f"(({_GROUPS}){_ID}?|({_NUMBERED_GROUPS}){_ID}|pid)s?")
_BATCH = re.compile(
    rf"({_GROUPS}|{_NUMBERED_GROUPS}|batch|day|plate|series|part|p|sub)\D{{0,3}}\d.*"
)
_UNLABELLED = re.compile(r"no(t)?label(l?ed|s)?|un(labell?ed|tagged|sorted|annotated)")


def words(name: str) -> list[str]:
    """A name's words and numbers, in lower case.

    >>> words("XTrain_set2")
    ['x', 'train', 'set', '2']
    """
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", normalize("NFKC", name))
    return [word.lower() for word in found]


def role_of(name: str) -> str | None:
    """The part of a data set that a name stands for, if any. ``trainval`` is for training.

    >>> [role_of(name) for name in ("seg_train", "XTest", "val2017", "strain")]
    ['train', 'test', 'validation', None]
    """
    found = [
        role
        for role, spellings in _ROLES.items()
        if any(re.fullmatch(f"[xy]?({spellings})(val)?{_FILLER}", word) for word in words(name))
    ]
    return found[0] if found and not {TRAIN, TEST} <= set(found) else None


def is_plain_part(name: str) -> bool:
    """Whether a name is that of a part and no more: ``test`` or ``test_set``, not ``test_hard``."""
    return bool(re.fullmatch(f"({'|'.join(_ROLES.values())}){_FILLER}", _heading(name)))


def is_fold(name: str) -> bool:
    """Whether a folder's name is that of a fold, such as ``Fold1``."""
    return bool(_FOLD.fullmatch(name))


def is_batch(name: str) -> bool:
    """Whether a folder is named as some of one class's samples are: ``patient_03``, ``batch2``."""
    return bool(_BATCH.fullmatch(_heading(name)))


def is_unlabelled(name: str) -> bool:
    """Whether a label says that there is none, as ``no_label`` and ``Unlabeled`` do."""
    return bool(_UNLABELLED.fullmatch(_heading(name)))


def columns_for(column: str, names: list[str], options: ReadOptions) -> list[int]:
    """The positions of the headings or variables that may hold a column, the likeliest first.

    Parameters
    ----------
    column : "path", "label", "fold", "group", "start", "end" or "offset"
    names : list of str
    options : ReadOptions
        A column that they name is the only candidate.
    """
    headings = [_heading(name) for name in names]
    if column in ("fold", "group") and options.ignores(column):
        return []
    if given := getattr(options, f"{column}_column", None):
        return [at for at, heading in enumerate(headings) if heading == _heading(given)]
    if column == "group":
        return [at for at, heading in enumerate(headings) if _GROUP.fullmatch(heading)]
    return [
        at
        for usual in _HEADINGS[column].split()
        for at, heading in enumerate(headings)
        if heading in (usual, f"{usual}s", f"{usual}es")
    ]


def check_named_column(column: str, names: list[str], options: ReadOptions) -> None:
    """Refuse a ``--fold-column`` or the like that is not among ``names``."""
    given = getattr(options, f"{column}_column", None)
    if given and _heading(given) != "none" and not columns_for(column, names, options):
        raise InputError(f"there is no '{given}' for --{column}-column, only {', '.join(names)}")


def _heading(name: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", name).casefold())
