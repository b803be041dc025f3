{# The search, for a distance that only Python can compute: Python brings the probe, and refines the rows. #}
{% import "index/parts.sql" as p with context %}

{% macro ranked(rows, bound) -%}
SELECT {{ p.keys("r.#") }}, {{ p.for_python("r.value") }}, {{ bound }},
       row_number() OVER (ORDER BY {{ p.keys("r.#") }}), NULL::jsonb
FROM {{ rows }} r WHERE r.value IS NOT NULL
{%- endmacro %}

{% macro refine(by_key, for_nearest=false) -%}
{% if by_key %}
WITH bounded AS MATERIALIZED (
    SELECT {{ p.keys("b.#") }}, min(coalesce(b.bound, 0)) AS bound
    FROM unnest({{ p.keys("near.# || state.#") }}, near.bounds) b ({{ p.keys() }}, bound) GROUP BY {{ p.keys("b.#") }}
)
{{ ranked("(SELECT s.*, b.bound FROM bounded b JOIN " ~ p.source() ~ " s ON " ~ p.same_key("s", "b") ~ ")", "r.bound") }}
{%- else %}
{{ ranked(p.source(), "float8 '0'") }}
{%- endif %}
{%- endmacro %}

{% macro functions() %}
{# With `wanted`, a few rows that are probably near. Otherwise every row that may match, each with a lower bound
   and its rank by key. The probe counts only if `fit` is still the index's. The report comes as a row of its own. #}
CREATE OR REPLACE FUNCTION {{ ix.own("search") }}(fit uuid, head float8[], image float8[], reach float8, wanted bigint)
RETURNS TABLE ({{ p.keys("# @") }}, value {{ ix.value.python_type }}, bound float8, rank bigint, report jsonb)
STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    state record := {{ ix.own("state") }}();
    near record;
    reason text := coalesce(state.reason, CASE WHEN fit IS DISTINCT FROM state.fit THEN 'the query has no image under the present fit' END);
BEGIN
    report := jsonb_build_object('problem', state.problem, 'reason', reason);
    IF state.problem IS NOT NULL THEN
        NULL;
    ELSIF wanted IS NOT NULL THEN
        IF reason IS NULL THEN
            near := {{ ix.own("seeds") }}(fmindex.as_cube(head), fmindex.as_cube(image), wanted);
            report := report || jsonb_build_object('seeds', near.found_rows);
            RETURN QUERY {{ ranked(p.rows_by_key("near.#"), "float8 '0'") }};
        END IF;
    ELSIF state.renamed THEN
        RETURN QUERY EXECUTE 'WITH renamed AS NOT MATERIALIZED (' || fmindex.source({{ ix.name }}) || ') '
            || $sql${{ ranked("renamed", "float8 '0'") }}$sql$;
    ELSIF reason IS NOT NULL THEN
        RETURN QUERY {{ refine(false) }};
    ELSE
        {# A call of the user's function costs more than any filtering, so there is no budget. #}
        near := {{ ix.own("filter") }}(fmindex.as_cube(head), fmindex.as_cube(image), reach, NULL, true);
        report := report || jsonb_build_object(
            'leaves', near.leaves, 'heads', near.heads, 'images', near.images, 'pending', state.pending
        );
        RETURN QUERY {{ refine(true) }};
    END IF;
    RETURN NEXT;
END $body$;
{% endmacro %}
