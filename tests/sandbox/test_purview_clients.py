"""Clients written by others work against the simulated Purview, signing in as they would to Azure."""

from datetime import UTC, datetime, timedelta

import pytest
from azure.core.exceptions import ClientAuthenticationError, HttpResponseError, ResourceNotFoundError
from azure.identity import CertificateCredential, ClientSecretCredential, WorkloadIdentityCredential
from azure.purview.datamap import DataMapClient
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pyapacheatlas.auth.azcredential import AzCredentialWrapper
from pyapacheatlas.core import AtlasAttributeDef, AtlasClient, AtlasEntity, AtlasProcess, EntityTypeDef

from tests.support.data_map import (
    SCOPE,
    credential,
    entity,
    library,
    names,
    read,
    relationship_def,
    sign_in_options,
    switch,
)


def test_microsofts_client_can_define_write_read_search_move_and_delete(sim):
    switch(sim, search_lag_seconds=0)
    with DataMapClient(sim.endpoint, credential(sim), connection_verify=str(sim.ca_file)) as client:
        client.type_definition.batch_create(library(relationship_def("COMPOSITION")))
        assert "shelf" in {found.name for found in client.type_definition.get().entity_defs}

        book = entity("book", "a b%20#c", related={"shelf": {"guid": "-1", "typeName": "shelf"}}, guid="-2")
        reply = client.entity.batch_create_or_update(
            {"entities": [entity("shelf", "s", guid="-1"), book]}, collection_id=sim.collection_id
        )
        shelf, book = reply.guid_assignments["-1"], reply.guid_assignments["-2"]
        assert list(client.entity.get_by_ids(guid=[shelf]).referred_entities) == [book]
        assert client.entity.get_by_unique_attribute("book", attribute="a b%20#c").entity.guid == book

        client.entity.add_label(book, ["rare"])
        client.entity.add_classifications(book, [{"typeName": "MICROSOFT.PERSONAL.NAME"}])
        client.entity.move_entities_to_collection({"entityGuids": [book]}, collection_id=sim.root_collection)
        (hit,) = client.discovery.query({"filter": {"collectionId": sim.root_collection}}).value
        assert (hit.id, hit.label, hit.classification) == (book, ["rare"], ["MICROSOFT.PERSONAL.NAME"])

        with pytest.raises(HttpResponseError) as stale:
            client.entity.create_or_update({"entity": entity("shelf", "s", lastModifiedTS="7")})
        assert stale.value.status_code == 412

        assert len(client.entity.batch_delete(guid=[shelf]).mutated_entities["DELETE"]) == 2
        with pytest.raises(ResourceNotFoundError):
            client.entity.get(book)


def test_pyapacheatlas_can_build_lineage_on_the_old_base(sim):
    client = AtlasClient(
        f"{sim.endpoint}/catalog/api/atlas/v2",
        AzCredentialWrapper(credential(sim)),
        requests_verify=str(sim.ca_file),
    )
    report = EntityTypeDef("report", attributeDefs=[AtlasAttributeDef("title")], superTypes=["DataSet"])
    client.upload_typedefs(entityDefs=[report])
    client.upload_typedefs(entityDefs=[report], force_update=True)
    source, sink = AtlasEntity("a", "hive_table", "a", guid=-1), AtlasEntity("b", "report", "b", guid=-2)
    process = AtlasProcess("p", "Process", "p", inputs=[source], outputs=[sink], guid=-3)
    guids = client.upload_entities([source, sink, process])["guidAssignments"]

    assert client.get_entity(qualifiedName=["b", "x"], typeName="report")["entities"][0]["guid"] == guids["-2"]
    assert set(client.get_entity_lineage(guids["-2"])["guidEntityMap"]) == set(guids.values())
    client.partial_update_entity(guid=guids["-2"], attributes={"title": "Sales"})
    assert read(sim, "b")["attributes"]["title"] == "Sales"
    client.delete_entity(guid=[guids["-3"]])
    assert names(sim) == ["a", "b"]


@pytest.mark.parametrize(
    ("wrong", "sign"),
    [("client_id", "AADSTS700016"), ("client_secret", "AADSTS7000215"), ("tenant_id", "tenant")],
)
def test_a_wrong_tenant_client_or_secret_gets_no_token(sim, wrong, sign):
    given = {key: getattr(sim, key) for key in ("tenant_id", "client_id", "client_secret")} | {wrong: "other"}
    with pytest.raises(ClientAuthenticationError, match=sign):
        ClientSecretCredential(**given, **sign_in_options(sim)).get_token(SCOPE)


def test_another_resources_scope_gets_no_token(sim):
    with pytest.raises(ClientAuthenticationError, match="AADSTS70011"):
        credential(sim).get_token("api://another/.default")


def certificate_with_key():
    key = rsa.generate_private_key(65537, 2048)
    name, now = x509.Name.from_rfc4514_string("CN=bridge"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return private + builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)


def test_only_a_trusted_certificate_signs_in(sim):
    pem = certificate_with_key()

    def token():
        options = sign_in_options(sim)
        return CertificateCredential(sim.tenant_id, sim.client_id, certificate_data=pem, **options).get_token(SCOPE)

    sim.trust_certificate(certificate_with_key())
    with pytest.raises(ClientAuthenticationError, match="AADSTS700027"):
        token()
    sim.trust_certificate(pem)
    assert token().token


def test_only_a_trusted_federated_token_signs_in(sim, tmp_path):
    file = tmp_path / "token"
    file.write_text("from-the-cluster\n")
    source = WorkloadIdentityCredential(
        tenant_id=sim.tenant_id, client_id=sim.client_id, token_file_path=str(file), **sign_in_options(sim)
    )
    with pytest.raises(ClientAuthenticationError, match="AADSTS700027"):
        source.get_token(SCOPE)
    sim.trust_federated_token("from-the-cluster")
    assert source.get_token(SCOPE).token
