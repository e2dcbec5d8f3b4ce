"""The server's settings, read from KERNELJUDGE_* variables."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SecretsSettingsSource, SettingsConfigDict

MEBIBYTE = 1 << 20


class SignUp(StrEnum):
    OPEN = "open"
    INVITATION = "invitation"
    CLOSED = "closed"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KERNELJUDGE_", env_ignore_empty=True, hide_input_in_errors=True)

    data: Path = Field(default_factory=lambda: Path.home() / ".local/share/kerneljudge")
    # None: SQLite files in the data folder.
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    # How often an idle worker looks for jobs of which the broker has not told it.
    poll_seconds: PositiveFloat = 3
    # The address at which people reach the site, where a proxy hides it from the server.
    public_url: str | None = None
    # How many processes of one `serve` answer requests. None: one for each core, and at most 4.
    http_processes: int | None = Field(default=None, ge=1, le=64)

    # Visitors get nothing but signing in.
    private: bool = False
    # With it as their bearer token, Prometheus and KEDA read the metrics of a private site.
    metrics_secret: SecretStr | None = None
    sign_up: SignUp = SignUp.OPEN
    session_days: PositiveInt = 30
    # Failed sign-ins within a quarter of an hour. A whole classroom may share one address.
    sign_in_failures_per_name: PositiveInt = 10
    sign_in_failures_per_address: PositiveInt = 200
    sign_ups_per_address: PositiveInt = 500

    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_label: str = "SSO"
    github_client_id: str | None = None
    github_client_secret: SecretStr | None = None
    github_url: str = "https://github.com"
    github_api_url: str = "https://api.github.com"
    gitee_client_id: str | None = None
    gitee_client_secret: SecretStr | None = None
    gitee_url: str = "https://gitee.com"

    max_submission_bytes: PositiveInt = 4 * MEBIBYTE
    # A problem's zip, or all the files of a batch.
    max_upload_bytes: PositiveInt = 32 * MEBIBYTE
    max_batch_files: PositiveInt = 500
    max_waiting_jobs: PositiveInt = 1000
    # What one user may add to the database with submissions.
    max_stored_bytes_per_hour: PositiveInt = 256 * MEBIBYTE
    max_team_size: PositiveInt = 10
    # Device seconds for each entrant within the window. None: only the fair queue holds anyone back.
    quota_seconds: PositiveFloat | None = None
    quota_window_seconds: PositiveInt = 3600
    # How long the check of a proposal, and its solution, may each hold a device. A smaller quota stops them sooner.
    max_proposal_seconds: PositiveFloat = 300
    max_evaluation_seconds: PositiveFloat = 300
    # How long after it was sent an evaluation is removed, with its source and result.
    evaluation_hours: float = Field(default=168, gt=0, le=24 * 36500)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """KERNELJUDGE_SECRETS may name a folder of files, each called like a variable and holding its value."""
        folder = os.environ.get("KERNELJUDGE_SECRETS") or None
        return init_settings, env_settings, SecretsSettingsSource(settings_cls, secrets_dir=folder)

    @model_validator(mode="after")
    def _private_site_invites(self) -> Self:
        """A site that anyone can join would not be private."""
        if self.private and "sign_up" not in self.model_fields_set:
            self.sign_up = SignUp.INVITATION
        return self

    @model_validator(mode="after")
    def _providers_are_whole(self) -> Self:
        for names in (
            ("oidc_issuer", "oidc_client_id", "oidc_client_secret"),
            ("github_client_id", "github_client_secret"),
            ("gitee_client_id", "gitee_client_secret"),
        ):
            missing = [f"KERNELJUDGE_{name.upper()}" for name in names if getattr(self, name) is None]
            if 0 < len(missing) < len(names):
                raise ValueError(f"a sign-in provider is half set up: {' and '.join(missing)} must be set too")
        return self
