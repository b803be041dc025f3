"""Give each index a format and random tokens, and let those of format 1 scan until they are converted."""

import sqlalchemy as sa
from alembic.operations import Operations
from sqlalchemy.dialects.postgresql import ARRAY

revision = "0002"
down_revision = "0001"

DESCRIBE_TYPES = """
UPDATE fmindex.catalog e SET column_types = (
    SELECT jsonb_agg(c.type || jsonb_build_object('is_domain', EXISTS (
        SELECT FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
        WHERE a.attrelid = e.relation AND a.attname = e.column_names[c.place] AND t.typtype = 'd'
    ), 'has_halfvec', c.type ->> 'type_name' IN ('vector', 'halfvec')
        AND EXISTS (SELECT FROM pg_type t WHERE t.typname = 'halfvec')
    ) ORDER BY c.place)
    FROM jsonb_array_elements(e.column_types) WITH ORDINALITY c (type, place)
)
"""

# An index of format 1 keeps its own functions until it is converted. They ask `doubt` whether to scan.
# The product converts an index by making it anew, and then calls drop_format_1.
LEAVE_FORMAT_1 = """
DO $leave$ DECLARE earlier record; BEGIN
IF to_regproc('fmindex.doubt') IS NULL THEN RETURN; END IF;

-- The estimates now take other types. The functions of format 1 are bound to these under any name.
FOR earlier IN SELECT p.oid::regprocedure AS function, p.proname FROM pg_proc p
               WHERE p.pronamespace = 'fmindex'::regnamespace AND p.proname LIKE '%estimate'
                 AND p.proargtypes[0] = 'anyarray'::regtype LOOP
    EXECUTE format('ALTER FUNCTION %s RENAME TO %I', earlier.function, earlier.proname || ' of format 1');
END LOOP;

CREATE OR REPLACE FUNCTION fmindex.doubt(
    index_name text, OUT reason text, OUT unwatched oid[], OUT fit fmindex.fit
) STABLE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
BEGIN
    reason := 'its images have an earlier format: run fmindex reindex';
END $body$;

CREATE FUNCTION fmindex.drop_format_1(index_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
DECLARE
    functions text;
    suffix text;
BEGIN
    -- Shared functions such as l2_distance take any array. A public NAME_near_pairs has two parameters.
    SELECT string_agg(p.oid::regprocedure::text, ', ') INTO functions
    FROM unnest('{join, near_pairs, search, near, prepare, probe, estimate, distance, call, wire, fetch,
                  seeds, filter, listed, state}'::text[]) n (suffix)
    JOIN pg_proc p ON p.proname = index_name || '_' || n.suffix AND p.pronamespace = 'fmindex'::regnamespace
    WHERE p.proargtypes[0] <> 'anyarray'::regtype AND (n.suffix <> 'near_pairs' OR p.pronargs = 1);
    IF functions IS NOT NULL THEN EXECUTE format('DROP FUNCTION %s', functions); END IF;
    IF index_name IS NOT NULL THEN
        EXECUTE format('DROP FUNCTION IF EXISTS fmindex_private.%I CASCADE', index_name || '_log');
        EXECUTE format('DROP VIEW IF EXISTS fmindex.%I', index_name || '_leaves');
        FOREACH suffix IN ARRAY '{pending, leaf, image, piece, unusable, pivot, parameter, axis}'::text[] LOOP
            EXECUTE format('DROP TABLE IF EXISTS fmindex.%I', index_name || '_' || suffix);
        END LOOP;
    END IF;
    IF NOT EXISTS (SELECT FROM fmindex.catalog e WHERE e.format = 1 AND e.name <> index_name) THEN
        SELECT string_agg(p.oid::regprocedure::text, ', ') INTO functions FROM pg_proc p
        WHERE p.pronamespace = 'fmindex'::regnamespace AND p.proname LIKE '% of format 1';
        IF functions IS NOT NULL THEN EXECUTE format('DROP FUNCTION %s', functions); END IF;
        DROP FUNCTION IF EXISTS fmindex.doubt, fmindex.bounding_box, fmindex.other_length,
            fmindex.drop_format_1;
        DROP FUNCTION IF EXISTS fmindex_private.nothing CASCADE;
    END IF;
END $body$;

-- The view gets its new definition later in this upgrade. Until then it must not hold on to `condition`.
EXECUTE (
    SELECT format('CREATE OR REPLACE VIEW fmindex.status AS SELECT %s', string_agg(
        format('NULL::%s AS %I', format_type(a.atttypid, a.atttypmod), a.attname), ', ' ORDER BY a.attnum
    )) FROM pg_attribute a WHERE a.attrelid = 'fmindex.status'::regclass AND a.attnum > 0
);
DROP FUNCTION fmindex.condition, fmindex.unwatched, fmindex.wiring;
IF NOT EXISTS (SELECT FROM fmindex.catalog) THEN PERFORM fmindex.drop_format_1(NULL); END IF;
END $leave$
"""


# `op` is an argument because Alembic's global one may be in use by a migration of the user's own.
def upgrade(op: Operations) -> None:
    for column in (
        sa.Column("format", sa.Integer, nullable=False, server_default="1", comment="Of the index's objects"),
        sa.Column("token", sa.Uuid, nullable=False, server_default=sa.func.gen_random_uuid()),
    ):
        op.add_column("catalog", column, schema="fmindex")
    op.execute(DESCRIBE_TYPES)

    op.execute("DELETE FROM fmindex.fit")
    op.alter_column("fit", "wiring", new_column_name="trigger_fingerprint", schema="fmindex")
    op.alter_column("fit", "trigger_fingerprint", comment="As it was at the last reindex", schema="fmindex")
    op.add_column(
        "fit",
        sa.Column("tokens", ARRAY(sa.Uuid), nullable=False, comment="One for each change, newest first"),
        schema="fmindex",
    )
    op.execute(LEAVE_FORMAT_1)
