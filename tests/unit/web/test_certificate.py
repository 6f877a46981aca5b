"""The certificate that the service makes when none is set."""

from bridge.web.certificate import own_key_pair


def test_the_self_signed_certificate_is_kept_and_its_key_is_private(tmp_path):
    assert own_key_pair(tmp_path, "127.0.0.1") == own_key_pair(tmp_path, "127.0.0.1")
    assert (tmp_path / "tls/key.pem").stat().st_mode & 0o077 == 0
