{# A table as the catalog would hold it, or why it cannot be indexed. These keep the caller's search_path. #}
{% set bits = "int8, bit, varbit, bytea, text, varchar, bpchar" %}
{% set readable = [
    ("vector", "_float4, _float8, vector, halfvec, _int2, _int4, _int8", "real[], double precision[], an integer array, vector or halfvec"),
    ("text", "text, varchar, bpchar, citext, name", "text"),
    ("bits", bits, "bigint, bit, bytea or hex text"),
    ("sets", bits ~ ", _int2, _int4, _int8, _text, _varchar, _uuid", "bigint, bit, bytea, hex text, or an array of integers, text or uuid"),
] %}

{# The name is as it is stored. Failing that, it may be typed as in SQL: schema.table, in any case. #}
CREATE OR REPLACE FUNCTION fmindex.find_table(schema_name text, table_name text) RETURNS oid STABLE
RETURN (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE (c.relname IN ($2, lower($2)) AND coalesce(n.nspname = $1, pg_table_is_visible(c.oid)))
       OR ($1 IS NULL AND n.nspname || '.' || c.relname IN ($2, lower($2)))
    ORDER BY c.relname = $2 DESC, n.nspname || '.' || c.relname = $2 DESC
    LIMIT 1
);

{# Domains give way to their base types. #}
CREATE OR REPLACE FUNCTION fmindex.columns_of(relation oid) RETURNS TABLE (name text, number smallint, type jsonb) STABLE
BEGIN ATOMIC
    WITH RECURSIVE typed (number, type, modifier) AS (
        SELECT a.attnum, a.atttypid, a.atttypmod FROM pg_attribute a
        WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
        UNION ALL
        SELECT d.number, t.typbasetype, t.typtypmod FROM typed d JOIN pg_type t ON t.oid = d.type WHERE t.typtype = 'd'
    )
    SELECT a.attname::text, a.attnum, jsonb_build_object(
        'type_schema', n.nspname, 'type_name', t.typname, 'is_array', t.typcategory = 'A', 'is_domain', t.oid <> a.atttypid,
        'shown_as', CASE WHEN n.nspname = 'pg_catalog' THEN format_type(t.oid, NULL) ELSE t.typname::text END,
        'length', CASE WHEN t.typname IN ('vector', 'halfvec') AND d.modifier > 0 THEN d.modifier END,
        'has_halfvec', t.typname IN ('vector', 'halfvec')
            AND EXISTS (SELECT FROM pg_type h WHERE h.typname = 'halfvec' AND h.typnamespace = n.oid),
        'equals_schema', CASE WHEN EXISTS (
            SELECT FROM pg_operator o
            WHERE o.oprname = '=' AND o.oprleft = t.oid AND o.oprright = t.oid AND o.oprnamespace = n.oid
        ) THEN n.nspname ELSE 'pg_catalog' END,
        'collation_schema', cn.nspname, 'collation_name', c.collname
    )
    FROM typed d
    JOIN pg_type t ON t.oid = d.type AND t.typtype <> 'd'
    JOIN pg_namespace n ON n.oid = t.typnamespace
    JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = d.number
    LEFT JOIN pg_collation c ON c.oid = a.attcollation
    LEFT JOIN pg_namespace cn ON cn.oid = c.collnamespace;
END;

{# With an empty `key`, the primary key serves. `reads` is as in metrics/base.py. #}
CREATE OR REPLACE FUNCTION fmindex.describe(schema_name text, typed_name text, column_name text, key text[], metric text, reads text)
RETURNS TABLE (problem text, table_schema text, table_name text, column_names text[], column_numbers smallint[], column_types jsonb)
STABLE BEGIN ATOMIC
    WITH found AS (SELECT fmindex.find_table($1, $2) AS oid),
    present AS (SELECT c.* FROM found, fmindex.columns_of(found.oid) c),
    chosen AS (
        SELECT w.name AS typed, w.place, c.* FROM unnest($3 || coalesce(nullif($4, '{}'), ARRAY(
            SELECT c.name FROM found JOIN pg_index i ON i.indrelid = found.oid AND i.indisprimary,
                unnest(i.indkey) WITH ORDINALITY k (number, place) JOIN present c USING (number)
            WHERE k.place <= i.indnkeyatts ORDER BY k.place
        ))) WITH ORDINALITY w (name, place)
        LEFT JOIN LATERAL (
            SELECT * FROM present c WHERE c.name IN (w.name, lower(w.name)) ORDER BY c.name = w.name DESC LIMIT 1
        ) c ON true
    )
    SELECT CASE
        WHEN t.oid IS NULL THEN format(
            'There is no table "%s" in %s: check its name, or give it as schema.table.', $2, coalesce($1, 'the search_path')
        )
        WHEN t.relkind NOT IN ('r', 'p') OR t.relpersistence = 't'
            THEN format('"%s" is a view, or a temporary or foreign table: index a table that stores the rows.', t.relname)
        WHEN NOT pg_has_role(t.relowner, 'USAGE') THEN format('Indexing "%s" puts triggers on it: connect as its owner.', t.relname)
        WHEN (SELECT count(*) FROM chosen) = 1
            THEN format('"%s" has no primary key: name its key columns with key= or --key.', t.relname)
        ELSE (
            SELECT p.problem FROM chosen c
            LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = c.number
            LEFT JOIN pg_namespace s ON s.nspname = c.type ->> 'type_schema'
            LEFT JOIN pg_type k ON k.typnamespace = s.oid AND k.typname = c.type ->> 'type_name',
            LATERAL (SELECT CASE
                WHEN c.name IS NULL THEN format(
                    '"%s" has no column "%s": choose from %s.', t.relname, c.typed,
                    (SELECT string_agg(o.name, ', ' ORDER BY o.number) FROM present o)
                )
                WHEN c.place > 1 THEN 'The column "' || c.name || '" cannot be in the key, since ' || CASE
                    WHEN c.name = 'distance' THEN 'results have a column named "distance"'
                    WHEN c.type -> 'is_array' = 'true' THEN 'it is an array'
                    WHEN a.attgenerated = 'v' THEN 'triggers cannot read a virtual column'
                    WHEN k.typsend = 0 THEN 'its type has no binary form'
                END || ': name another with key= or --key.'
                {% for reads, types, words in readable %}
                WHEN $6 = '{{ reads }}' AND c.type ->> 'type_name' <> ALL ('{ {{ types }} }') THEN format(
                    'The column "%s" is %s, but %s needs {{ words }}: choose another column or metric.', c.name, c.type ->> 'shown_as', $5
                )
                {% endfor %}
                WHEN $6 = 'text' AND getdatabaseencoding() <> 'UTF8'
                    THEN format('The database''s encoding is %s: %s needs one in UTF8.', getdatabaseencoding(), $5)
            END) p (problem) WHERE p.problem IS NOT NULL ORDER BY c.place LIMIT 1
        )
    END, n.nspname::text, t.relname::text, ARRAY(SELECT c.name FROM chosen c ORDER BY c.place),
    ARRAY(SELECT c.number FROM chosen c ORDER BY c.place), (SELECT jsonb_agg(c.type ORDER BY c.place) FROM chosen c)
    FROM found LEFT JOIN pg_class t ON t.oid = found.oid LEFT JOIN pg_namespace n ON n.oid = t.relnamespace;
END;

{# The stored columns that a column's value comes from: itself, or if it is virtual those that its expression reads. #}
CREATE OR REPLACE FUNCTION fmindex.stored_inputs(root regclass, column_name name) RETURNS name[] STABLE
RETURN ARRAY(
    SELECT DISTINCT i.attname FROM fmindex.family(root) f (id)
    JOIN pg_attribute a ON a.attrelid = f.id AND a.attname = column_name
    LEFT JOIN pg_attrdef e ON e.adrelid = a.attrelid AND e.adnum = a.attnum AND a.attgenerated = 'v'
    LEFT JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = e.oid AND d.refclassid = 'pg_class'::regclass
    JOIN pg_attribute i ON i.attrelid = a.attrelid AND i.attnum = coalesce(d.refobjsubid, a.attnum) AND i.attgenerated <> 'v'
    JOIN pg_attribute shared ON shared.attrelid = root AND shared.attname = i.attname AND shared.attnum > 0
);
