"""What is written down about how a run was made."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from agentlab.config.schema import Config

FORMAT: Literal[3] = 3


def digest(content: object) -> str:
    """A short hash of bytes, or of anything with a stable `repr`."""
    return hashlib.sha256(content if isinstance(content, bytes) else ascii(content).encode()).hexdigest()[:12]


class Record(BaseModel):
    """The content of a file in a run folder, which is checked as it is read."""

    model_config = ConfigDict(strict=True, defer_build=True)


class Install(Record):
    """How a plugin's package was installed."""

    version: str
    editable: bool


class Source(Record):
    """The run that trained the weights which `init` gave."""

    folder: str
    format: int
    config: Config
    fingerprint: dict[str, str]
    lineage: dict[str, str]
    before: list[Config] = []  # the configs of the runs that led up to it, oldest first


class KeptCode(Record):
    """The copy of the user's own code, in the folder `sources/VERSION`."""

    version: str = Field(pattern=r"^[0-9a-f]+$")
    plugins: list[str]  # the files in it to give with --plugin


class Provenance(Record):
    """.hydra/provenance.json: what a run was planned with. It is written with the config, before any work."""

    format: Literal[3] = FORMAT
    config: Config
    config_before: Config | None = None  # also accepted, until a changed config has reached the disk
    fingerprint: dict[str, str] = {}  # by the part's title
    owners: dict[str, dict[str, str]] = {}  # each package's share in each fingerprint
    installs: dict[str, Install] = {}
    files: dict[str, str] = {}  # the content of data files: by the key that names one, or else by its own name
    opened: dict[str, list[str]] = {}  # where those are that no key names
    code: KeptCode | None = None
    earlier: dict[str, list[str]] = {}  # other versions that had a hand in the weights
    origin: str | None = None
    source: Source | None = None
    changed_since_origin: list[str] = []

    def lineage(self) -> dict[str, str]:
        """Each part and file, with every version of it that had a hand in the run."""
        now = {key: [version] for key, version in (self.fingerprint | self.files).items()}
        return {
            key: "+".join(dict.fromkeys(self.earlier.get(key, []) + now.get(key, []))) for key in now | self.earlier
        }
