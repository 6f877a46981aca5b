"""The behaviours of Purview that no public source settles."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Quirks:
    """Each default is the likeliest reading of the evidence or, failing any, the harsher one for a client."""

    # Not Purview at all, but Apache Atlas. AtlasSimulator sets it.
    is_atlas: bool = False

    # Qualified names that differ only in case are one asset.
    names_ignore_case: bool = False
    # A name in a look-up or a reference is normalized like one in an upsert, instead of taken literally.
    lookups_are_normalized: bool = False

    # As in Apache Atlas: deleted entities and relationships stay readable, marked DELETED.
    soft_delete: bool = False
    # False: an entity that still has COMPOSITION children cannot be deleted.
    delete_cascades: bool = True
    # An unknown guid fails the whole delete, instead of being skipped.
    unknown_guid_fails_delete: bool = False

    # False: an upsert without `contacts` removes the owners and experts.
    omitted_contacts_survive: bool = False
    # False: an upsert clears every optional attribute that it leaves out.
    omitted_attributes_survive: bool = True
    # False: a null attribute counts as not sent, so its value stays.
    null_clears: bool = True
    # A neighbour that gains or loses a relationship gets a new lastModifiedTS.
    links_bump_neighbours: bool = True
    # The most entities that one upsert may hold.
    max_batch: int | None = None
    # The status with which an upsert refuses `lastModifiedTS: "0"`, for which only one precedent is known.
    create_only_refused_with: int | None = None
    # Each of Microsoft's examples gives a reference a `typeName`, although the spec does not require one.
    references_need_type_name: bool = True
    # False: a classification must not have `propagate`, which the spec lacks.
    takes_propagate: bool = True
    # As after the move to Unified Catalog's terms: the status with which any change to a term's assignments is refused.
    terms_refused_with: int | None = None
    # The most assets that one asset may contain. Purview lists a limit of 20,000 "child objects".
    max_children: int | None = None

    # An upsert without `collectionId` takes existing entities to the root collection.
    upsert_without_collection_moves_to_root: bool = False
    # COMPOSITION children change collection together with their parent.
    columns_follow_move: bool = False

    # An unknown guid fails the whole bulk read, instead of being skipped.
    unknown_guid_fails_bulk_get: bool = True
    # A bulk read of more entities than this ends in 408.
    max_read: int | None = None
    # A missing type is answered with `null`, as a group of managed attributes always is, instead of with 404.
    missing_type_is_null: bool = False
    # False: `referredEntities` stays empty, so columns need a read of their own.
    columns_are_referred: bool = True
    # A process shows `inputs` and `outputs` under `attributes` and not under `relationshipAttributes`.
    inputs_only_under_attributes: bool = False
    # An unset number, date or boolean reads as 0 or false instead of null, as recorded replies suggest.
    unset_numbers_read_as_zero: bool = True

    # Accounts differ in which built-in supertypes they have.
    has_purview_table: bool = True
    has_azure_resource: bool = True
    # An account of 2021 lacks `userDescription`, and has the process as end 1 of `dataset_process_inputs`.
    has_user_description: bool = True
    process_is_first_input_end: bool = False

    # The signed-in application lacks the role for the collections API: 403.
    collections_forbidden: bool = False
    # The signed-in application lacks the role for writing type definitions: 403.
    types_forbidden: bool = False
    # The account takes calls only through a private endpoint: 403.
    private_endpoint_only: bool = False

    # How long search goes on showing the state before a write.
    search_lag_seconds: float = 180.0
