{# The search, for a metric that the server can compute.

   metrics/NAME.sql gives: `query_type` and `public_type`; `declare` and `prepare`, which check the query and set
   `problem`; `distance`; and `estimate` with `widen`, where each of distance and estimate is at most the other
   one widened. mappings/KIND.sql gives `declare`, `probe`, which sets `head` and `image`, and `reach`. #}
{% import "index/parts.sql" as p with context %}
{% import "metrics/" ~ metric.name ~ ".sql" as m with context %}
{% import "mappings/" ~ metric.mapping.kind ~ ".sql" as mapping with context %}
{% set spare = 32 %}

{% macro closest(rows, query="query", radius="radius", k="k") -%}
SELECT n.*, NULL::jsonb FROM (
    SELECT {{ p.keys("r.#") }}, {{ m.distance("r.value", query, radius) }} AS d
    FROM {{ rows }} r
    ORDER BY d, {{ p.keys("r.#") }} LIMIT {{ k }}
) n WHERE n.d <= {{ radius }}
{%- endmacro %}

{% macro within(rows) -%}
{{ closest("(SELECT * FROM " ~ rows ~ " e WHERE " ~ m.estimate("e.value", "most") ~ " <= most)") }}
{%- endmacro %}

{# The k best estimates settle how far to look. Only if ties crowd past the spare rows is a second pass needed. #}
{% macro nearest(rows) -%}
{% if m.estimate("v", "radius") == m.distance("v", "query", "radius") %}
{{ closest(rows) }}
{%- else %}
WITH best AS MATERIALIZED (
    SELECT e.*, {{ m.estimate("e.value", "most") }} AS estimate FROM {{ rows }} e
    ORDER BY estimate LIMIT k + {{ spare }}
), edge AS MATERIALIZED (
    SELECT e.at, (SELECT count(*) FROM best b WHERE b.estimate <= e.at) = k + {{ spare }} AS crowded
    FROM (
        SELECT least({{ m.widen(m.widen("max(b.estimate)")) }}, most) AS at
        FROM (SELECT b.estimate FROM best b ORDER BY b.estimate LIMIT k) b
    ) e
), inside AS (
    SELECT b.value, {{ p.keys("b.#") }} FROM best b, edge WHERE b.estimate <= edge.at AND NOT edge.crowded
    UNION ALL
    SELECT e.* FROM {{ rows }} e
    WHERE (SELECT edge.crowded FROM edge) AND {{ m.estimate("e.value", "most") }} <= (SELECT edge.at FROM edge)
)
{{ closest("inside") }}
{%- endif %}
{%- endmacro %}

{% macro refine(by_key, for_nearest) -%}
{{ (nearest if for_nearest else within)(p.rows_by_key("near.# || state.#") if by_key else p.source()) }}
{%- endmacro %}

{% macro functions() %}
{{ m.functions() }}

{# Exactly one of `radius` and `k` is given. A row with a report tells of bad input, or explains the search. #}
CREATE OR REPLACE FUNCTION {{ ix.own("search") }}(
    metric text, query {{ m.query_type }}, radius float8, k bigint, explaining boolean
) RETURNS TABLE ({{ p.keys("# @") }}, distance float8, report jsonb)
STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    state record; near record;
    problem text; reason text; stages jsonb := '{}';
    head fmindex.cube; image fmindex.cube;
    wanted bigint; kth float8; most float8;
    {{ m.declare() }}
    {{ mapping.declare() }}
BEGIN
    IF query IS NULL OR num_nulls(radius, k) = 2 THEN RETURN; END IF;
    state := {{ ix.own("state") }}();
    reason := state.reason;
    problem := CASE
        WHEN metric <> '{{ metric.name }}' THEN 'The index was made again with the metric {{ metric.name }}: open it again.'
        WHEN radius < 0 OR radius = 'NaN' THEN format('The radius is %s: pass a number, 0 or more.', radius)
        WHEN k < 0 THEN format('k is %s: pass a whole number, 0 or more.', k)
        ELSE state.problem
    END;
    <<checks>> BEGIN
        EXIT checks WHEN problem IS NOT NULL;
        {{ m.prepare() }}
    END;
    IF problem IS NOT NULL THEN
        report := jsonb_build_object('problem', problem);
        RETURN NEXT;
        RETURN;
    END IF;
    radius := least(radius, 1e160);
    IF k > 1e15 THEN k := 1e15; END IF;
    most := {{ m.widen("radius") }};

    IF reason IS NULL AND k > state.budget / 2 THEN reason := 'k is too large a share of the rows'; END IF;
    IF reason IS NULL THEN
        {{ mapping.probe(m.point) }}
    END IF;

    {# Any k live rows bound the k-th distance. Where seeds prove to be gone, take more. #}
    wanted := greatest(2 * k, 8);
    WHILE reason IS NULL AND k > 0 AND kth IS NULL LOOP
        near := {{ ix.own("seeds") }}(head, image, wanted);
        SELECT {{ m.widen(m.estimate("r.value", "most")) }} INTO kth
        FROM {{ p.rows_by_key("near.#") }} r ORDER BY 1 OFFSET k - 1 LIMIT 1;
        stages := jsonb_build_object('seeds', near.found_rows);
        EXIT WHEN near.found_rows < wanted OR wanted > state.budget;
        wanted := 4 * wanted;
    END LOOP;
    radius := CASE WHEN k = 0 THEN 0 ELSE least(radius, kth) END;
    most := {{ m.widen("radius") }};

    IF reason IS NULL THEN
        near := {{ ix.own("filter") }}(head, image, {{ mapping.reach(m.reach("radius")) }}, state.budget, explaining);
        stages := stages || jsonb_build_object(
            'leaves', near.leaves, 'heads', near.heads, 'images', near.images, 'pending', state.pending
        );
        IF near.images > state.budget THEN reason := 'the filter would leave too many rows'; END IF;
    END IF;

    IF state.renamed THEN
        RETURN QUERY EXECUTE 'WITH renamed AS NOT MATERIALIZED (' || fmindex.source({{ ix.name }}) || ') '
            || $sql${{ closest("renamed", "$1", "$2", "$3") }}$sql$ USING query, radius, k;
    {% for by_key in [true, false] %}
    {% for for_nearest in [true, false] %}
    ELSIF reason IS {{ "NOT" if not by_key }} NULL AND k IS {{ "NOT" if for_nearest }} NULL THEN
        RETURN QUERY {{ refine(by_key, for_nearest) }};
    {% endfor %}
    {% endfor %}
    END IF;
    IF explaining THEN
        report := stages || jsonb_build_object('reason', reason);
        RETURN NEXT;
    END IF;
END $body$;

{% for name, parameter, arguments in [("within", "radius float8", "$2, NULL"), ("nearest", "k bigint", "NULL, $2")] %}
CREATE OR REPLACE FUNCTION {{ ix.own(name) }}(query {{ m.public_type }}, {{ parameter }})
RETURNS TABLE ({% for key in ix.keys %}{{ key.name }} {{ key.type }}, {% endfor %}distance float8) STABLE
BEGIN ATOMIC
    SELECT {{ p.keys("s.#") }}, s.distance
    FROM {{ ix.own("search") }}('{{ metric.name }}', {{ m.from_public("$1") }}, {{ arguments }}, false) s
    WHERE s.report IS NULL OR fmindex.refuse(s.report);
END;
{% endfor %}
{% endmacro %}
