"""Any setting can come from Key Vault. Microsoft's client runs against a mock on loopback."""

import pytest

from bridge.model.errors import SettingsError
from tests.support.entra import running_entra
from tests.support.sensitive import settings_as_flags
from tests.support.service import TOKENS, free_port, serving, wait_for

pytest.importorskip("azure.keyvault.secrets", reason="needs the extra `vault`")


@pytest.fixture
def vault(world, tmp_path):
    with running_entra(tmp_path) as entra:
        world.denodo.password = "canary-one"
        entra.secrets = {"denodo": world.denodo.password, "batch": " 7 "}
        world.overrides = entra.vault_settings() | {
            "denodo.password": "VAULT(denodo)",
            "purview.batch-size": "VAULT(batch/1)",
        }
        yield entra


def test_a_sync_runs_with_values_from_the_vault_and_shows_none(world, vault):
    assert world.settings().catalog.batch_size == 7
    done = world.command("sync", "-d", "empty", "-Dlogging.level=debug", *settings_as_flags(world))
    assert done.returncode == 0, done.stderr
    stored = b"".join(file.read_bytes() for file in (world.folder / "var").rglob("*") if file.is_file())
    assert b"canary" not in stored + (done.stdout + done.stderr).encode()


TROUBLES = {
    "answered 403. Give the bridge the role": lambda vault, _: vault.forbidden.add("denodo"),
    "answered 404. Check the secret's name": lambda vault, _: vault.secrets.pop("denodo"),
    "that is empty": lambda vault, _: vault.secrets.update(denodo=""),
    "answered 503": lambda vault, _: setattr(vault, "is_down", True),
    "cannot be reached": lambda _, settings: settings.update({"vault.url": f"https://localhost:{free_port()}"}),
    "the sign-in failed": lambda _, settings: settings.update({"vault.client.secret": "canary-wrong"}),
    "are incomplete": lambda _, settings: settings.pop("vault.client.secret"),
    "needs vault.url and vault.sign-in": lambda _, settings: settings.pop("vault.sign-in"),
    "must name a secret": lambda _, settings: settings.update({"denodo.password": "VAULT(../keys/canary)"}),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_vault_that_is_down_or_refuses_gives_a_message_that_names_the_setting(world, vault, trouble):
    TROUBLES[trouble](vault, world.overrides)
    with pytest.raises(SettingsError) as raised:
        world.settings()
    assert any(problem.startswith("denodo.password") and trouble in problem for problem in raised.value.problems)
    assert "canary" not in str(raised.value)


def test_the_vaults_own_settings_cannot_be_in_it(world, vault):
    world.overrides["vault.client.secret"] = "VAULT(denodo)"
    with pytest.raises(SettingsError, match=r"vault\.client\.secret .* cannot itself be in the vault"):
        world.settings()


@pytest.mark.slow
def test_the_service_picks_up_rotated_secrets_and_keeps_them_while_the_vault_is_down(world, vault):
    vault.secrets["token"] = TOKENS["delete"]
    settings = world.overrides | {"vault.refresh-seconds": 1, "server.token.dora": "VAULT(token)"}
    with serving(world, **settings) as served:

        def sync(token):
            headers = {"Authorization": f"Bearer {token}"}
            return served.call("POST", "/api/sync", headers=headers, json={"databases": ["empty"]}).status_code

        assert sync(TOKENS["delete"]) == 200
        world.denodo.password = "canary-two"
        vault.secrets |= {"denodo": "canary-two", "token": "canary-token"}
        wait_for(lambda: sync("canary-token") == 200)
        assert sync(TOKENS["delete"]) == 401
        vault.is_down = True
        wait_for(lambda: "could not be read again: denodo.password" in served.log.read_text())
        assert sync("canary-token") == 200
        vault.forbidden.add("token")
        vault.is_down = False
        wait_for(lambda: sync("canary-token") == 401)
        assert sync(TOKENS["sync"]) == 200
    assert "canary" not in served.log.read_text()
