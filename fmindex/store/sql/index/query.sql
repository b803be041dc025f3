{# Checking a query and mapping it, for a metric that the server can compute.

   metrics/NAME.sql gives: `query_type` and `public_type`; `declare` and `prepare`, which check the query and set
   `problem`; `functions`, which define NAME_distance; `point` and `reach`, the query and the radius as the mapping
   takes them. A metric with a cheaper NAME_estimate lists in `prepared` what `prepare` works out for it.
   mappings/KIND.sql gives `declare` and `probe`. #}
{% import "index/parts.sql" as p with context %}
{% import "metrics/" ~ metric.name ~ ".sql" as m with context %}
{% import "mappings/" ~ metric.mapping.kind ~ ".sql" as mapping with context %}
{{ m.functions() }}

{# Exactly one of `radius` and `k` is given. `expected` is for fmindex.mismatch. With a `problem` there is nothing
   to search, and with a `reason` the search must scan. Up to `few` rows are quicker refined than filtered. #}
CREATE OR REPLACE FUNCTION {{ ix.own("prepare") }}(
    metric text, expected jsonb, INOUT query {{ m.query_type }}, INOUT radius float8, INOUT k bigint,
    OUT problem text, OUT reason text, OUT renamed boolean, OUT usable bigint, OUT budget bigint, OUT few bigint,
    OUT pending bigint, {{ p.keys("OUT # @[]") }}, OUT relative_error float8, OUT absolute_error float8
    {%- for name, type in m.prepared %}, OUT {{ name }} {{ type }}{% endfor %}

) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    {{ m.declare() }}
BEGIN
    SELECT s.problem, s.reason, s.renamed, s.usable, s.budget, s.pending, {{ p.keys("s.#") }}
    INTO problem, reason, renamed, usable, budget, pending, {{ p.keys() }} FROM {{ ix.own("state") }}() s;
    problem := CASE
        WHEN metric <> '{{ metric.name }}'
            THEN format('The index "%s" has the metric {{ metric.name }}, not %s: use that, or make it again.', {{ ix.name }}, metric)
        WHEN radius < 0 OR radius = 'NaN' THEN format('The radius is %s: pass a number, 0 or more.', radius)
        WHEN k < 0 THEN format('k is %s: pass a whole number, 0 or more.', k)
        ELSE coalesce(problem, fmindex.mismatch({{ ix.name }}, expected))
    END;
    relative_error := 0;
    absolute_error := 0;
    <<checks>> BEGIN
        EXIT checks WHEN problem IS NOT NULL OR query IS NULL;
        {{ m.prepare() }}
    END;
    IF problem IS NOT NULL THEN
        query := NULL;
        k := 0;
    END IF;
    radius := CASE WHEN k = 0 THEN 0 ELSE least(radius, 1e160) END;
    IF k > 1e15 THEN k := 1e15; END IF;
    IF reason IS NULL AND k > budget / 2 THEN reason := 'k is too large a share of the rows'; END IF;
    {# To find k of n rows, the filter goes through k·usable/n, each at about six times the cost of refining one. #}
    few := CASE WHEN problem IS NULL THEN least(sqrt(6 * float8(coalesce(k, 10)) * usable), budget, {{ p.most_few }}) END;
END $body$;

{# A match's image is at most radius / unit · stretch + slack from the query's. No image if that is far from all rows. #}
CREATE OR REPLACE FUNCTION {{ ix.own("probe") }}(
    query {{ m.query_type }}, OUT head {{ cube }}.cube, OUT image {{ cube }}.cube, OUT unit float8, OUT stretch float8, OUT slack float8
) STABLE STRICT LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    {{ mapping.declare() }}
BEGIN
    {{ mapping.probe(m.point) }}
END $body$;
