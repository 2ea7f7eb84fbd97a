import hashlib

from nanni_port.networks.backbones import SOURCES, weights_file


def test_a_bad_cached_file_is_fetched_again_at_its_commit(monkeypatch, tmp_path):
    (path := tmp_path / "cached").write_bytes(b"cut sh")
    source = SOURCES["ConvNeXt-Atto"]._replace(sha256=hashlib.sha256(b"whole").hexdigest())
    asked = []

    def download(repository, file, revision, force_download):
        asked.append((revision, force_download))
        path.write_bytes(b"whole")
        return str(path)

    monkeypatch.setitem(SOURCES, "ConvNeXt-Atto", source)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, revision: str(path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    for _ in range(2):
        assert weights_file("ConvNeXt-Atto", None).read_bytes() == b"whole"
    assert asked == [(source.commit, True)]
