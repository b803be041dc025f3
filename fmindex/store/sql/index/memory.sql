{# For a process that keeps a summary of the rows in memory. Its keys travel as text that no setting changes. #}
{% import "index/parts.sql" as p with context %}
{% set sent_keys %}{{ p.keys("CAST(CAST(:# AS text) AS @[])") }}{% endset %}
{% set as_text %}{{ p.keys("to_jsonb(s.#) ->> 0") }}{% endset %}

{# The version, unless the search must scan or very many rows are pending. Then these rows and the pending ones. #}
{% macro functions() %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("fetch") }}({{ p.keys("sent_# @[]") }}, most_pending bigint)
RETURNS TABLE (version text, value bytea, is_pending boolean, {{ p.keys("# @") }}, {{ p.keys("text_# text") }}) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    state record := {{ ix.qualified("state") }}();
BEGIN
    IF num_nonnulls(state.problem, state.reason) > 0 OR state.pending > most_pending THEN RETURN; END IF;
    version := state.version;
    RETURN NEXT;
    RETURN QUERY SELECT NULL::text, {{ p.for_python("s.value") }},
                        state.pending > 0 AND ({{ p.keys("s.#") }}) IN (SELECT {{ p.keys("unnest(state.#)") }}), {{ p.keys("s.#") }}, {{ as_text }}
                 FROM {{ p.rows_by_key("sent_# || state.#") }} s ORDER BY {{ p.keys("s.#") }};
END $body$;
{% endmacro %}

{% macro fetch() %}SELECT * FROM {{ ix.qualified("fetch") }}({{ sent_keys }}, :most_pending){% endmacro %}

{# The version, the pending keys, and then all other rows by key. With `newer`, only those that were sent, and those of the
   segments after :segment. TRUNCATE and DETACH log nothing and may yet be rolled back, so none may have happened. #}
{% macro rows(newer) %}
WITH state AS MATERIALIZED (
    SELECT t.* FROM {{ ix.qualified("state") }}() t, fmindex.catalog e JOIN fmindex.fit f USING (name)
    WHERE e.name = {{ ix.name }} AND num_nonnulls(t.problem, t.reason) = 0 AND t.pending <= :most_pending
      AND f.files <@ fmindex.files(e.relation) AND f.wiring <@ fmindex.wiring(e)
), pending ({{ p.keys() }}) AS (SELECT {{ p.keys("unnest(t.#)") }} FROM state t)
SELECT t.version, NULL::bytea AS value, {{ p.keys("NULL::text") }} FROM state t
UNION ALL
SELECT 'pending', NULL, {{ as_text }} FROM pending s
UNION ALL
(SELECT NULL, {{ p.for_python("s.value") }}, {{ as_text }} FROM {{ p.source() }} s
WHERE EXISTS (SELECT FROM state) AND NOT EXISTS (SELECT FROM pending l WHERE {{ p.same_key("l", "s") }})
{% if newer %}
AND EXISTS (SELECT FROM (
    SELECT {{ p.keys("i.#") }} FROM {{ ix.qualified("image") }} i
    WHERE i.id = ANY (ARRAY(SELECT unnest(l.ids) FROM {{ ix.qualified("leaf") }} l WHERE l.segment > :segment))
    UNION ALL SELECT * FROM unnest({{ sent_keys }})
) c WHERE {{ p.same_key("s", "c") }})
{% endif %}
ORDER BY {{ p.keys("s.#") }})
{% endmacro %}
