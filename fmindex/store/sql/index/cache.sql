{# For a process that keeps the rows in a cache. It knows each row by the id of its image, so it never handles a key. #}
{% import "index/parts.sql" as p with context %}

{% macro functions() %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("fetch") }}(definition_token text, chosen bigint[], most_pending bigint)
RETURNS TABLE (token text, ids bigint[], value bytea, {{ p.typed_keys() }}) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
-- Gives the token of the images in this snapshot, and then in the order of their keys the live rows that are pending or
-- have one of the chosen images. A pending row has a 0 among its ids. If the search must scan, it gives nothing.
DECLARE
    state record := {{ ix.qualified("state") }}(NULL, definition_token);
BEGIN
    IF num_nonnulls(state.problem, state.scan_reason) > 0 OR state.pending > most_pending THEN RETURN; END IF;
    token := state.token;
    RETURN NEXT;
    RETURN QUERY SELECT NULL::text, c.ids, {{ p.value_for_python("s.value") }}, {{ p.keys("s.") }} FROM (
        SELECT array_agg(c.id) AS ids, {{ p.keys("c.") }} FROM (
            SELECT i.id, {{ p.keys("i.") }} FROM {{ ix.qualified("image") }} i WHERE i.id = ANY (chosen)
            UNION ALL SELECT 0, {{ p.unnested_keys("state.") }}
        ) c GROUP BY {{ p.keys("c.") }}
    ) c JOIN {{ p.source() }} s ON {{ p.same_key("s.", "c.") }}
    WHERE num_nulls(s.value) = 0 ORDER BY {{ p.keys("c.") }};
END $body$;
{% endmacro %}

{% macro fetch() -%}
SELECT f.token, f.ids, f.value, {{ p.keys_for_python("f.") }}
FROM {{ ix.qualified("fetch") }}(CAST(:definition_token AS text), {{ p.sent(":ids", "bigint[]") }}, :most_pending) f
{%- endmacro %}

{# The images' present token and those before it, each segment's first id and size, and which of some images still exist. #}
{% macro version() %}
SELECT f.id::text AS fit, f.tokens::text[], f.rows - f.unusable AS rows, g.numbers, g.first_ids, g.sizes,
       ARRAY(SELECT i.id FROM {{ ix.qualified("image") }} i WHERE i.id = ANY ({{ p.sent(":ids", "bigint[]") }})) AS remaining
FROM fmindex.fit f, (
    SELECT array_agg(g.segment) AS numbers, array_agg(g.first_id) AS first_ids, array_agg(g.size) AS sizes FROM (
        SELECT l.segment, min(l.id) AS first_id, sum(cardinality(l.ids)) AS size FROM {{ ix.qualified("leaf") }} l GROUP BY l.segment
    ) g
) g WHERE f.name = {{ ix.name }} AND f.method IS NOT NULL
{% endmacro %}

{# A row of NULLs, to show that the token holds, and then in the order of their keys the values of a range of images.
   A value is NULL where its row is pending or gone, since the image may then be of another value.
   TRUNCATE and DETACH log nothing and may yet be rolled back, so neither may have happened since the last reindex. #}
{% macro rows() %}
WITH holds AS MATERIALIZED (
    SELECT FROM {{ ix.qualified("state") }}(NULL, CAST(:definition_token AS text)) t, fmindex.catalog e JOIN fmindex.fit f USING (name)
    WHERE e.name = {{ ix.name }} AND num_nonnulls(t.problem, t.scan_reason) = 0 AND t.token = :token AND t.pending <= :most_pending
      AND f.files <@ fmindex.files(e.relation) AND f.trigger_fingerprint <@ fmindex.trigger_fingerprint(e)
)
SELECT NULL::bigint AS id, NULL::bytea AS value FROM holds
UNION ALL
SELECT r.id, {{ p.value_for_python("r.value") }} FROM (
    SELECT i.id, s.value FROM (
        SELECT min(i.id) AS id, {{ p.keys("i.") }} FROM {{ ix.qualified("image") }} i
        WHERE i.id >= :first_id AND i.id < :end_id GROUP BY {{ p.keys("i.") }}
    ) i LEFT JOIN (SELECT * FROM {{ p.source() }} s WHERE NOT {{ p.is_pending("s.") }}) s ON {{ p.same_key("s.", "i.") }}
    ORDER BY {{ p.keys("i.") }} OFFSET 0
) r WHERE EXISTS (SELECT FROM holds)
{% endmacro %}
