{# Checking a query and mapping it, for a metric that the server can compute. #}
{% import "index/parts.sql" as p with context %}
{% import "index/twins.sql" as twin with context %}
{% set m, mapping = twin.m, twin.mapping %}
{{ m.functions() }}

{# The query comes as `query`, or from Python as `sent`. Exactly one of `radius` and `k` is given.
   `expected` is for fmindex.mismatch. With a `problem` there is nothing
   to search, and with a `reason` the search must scan. Up to `few` rows are quicker refined than filtered. #}
CREATE OR REPLACE FUNCTION {{ ix.qualified("prepare") }}(
    metric text, expected jsonb, sent text, INOUT query {{ m.query_type }}, INOUT radius float8, INOUT k bigint, exact boolean,
    OUT problem text, OUT reason text, OUT renamed boolean, OUT usable bigint, OUT budget bigint, OUT few bigint,
    OUT pending bigint, {{ p.keys("OUT # @[]") }}, OUT relative_error float8, OUT absolute_error float8
    {%- for name, type in twin.prepared %}, OUT {{ name }} {{ type }}{% endfor %}

) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    scan_time float8;
    {{ m.declare() if m.declare is defined }}
BEGIN
    SELECT s.problem, s.reason, s.renamed, s.usable, s.budget, s.scan_time, s.pending, {{ p.keys("s.#") }}
    INTO problem, reason, renamed, usable, budget, scan_time, pending, {{ p.keys() }} FROM {{ ix.qualified("state") }}(exact) s;
    problem := CASE
        WHEN metric <> {{ metric.name | literal }}
            THEN format('The index "%s" has the metric %s, not %s: use that, or make it again.', {{ ix.name }}, {{ metric.name | literal }}, metric)
        WHEN radius < float8 '{{ metric.least }}' OR radius = 'NaN'
            THEN format('The radius is %s: pass a number{{ ", 0 or more" if metric.least == 0 }}.', radius)
        WHEN k < 0 THEN format('k is %s: pass a whole number, 0 or more.', k)
        ELSE coalesce(problem, fmindex.mismatch({{ ix.name }}, expected))
    END;
    relative_error := 0;
    absolute_error := 0;
    <<checks>> BEGIN
        IF problem IS NULL AND sent IS NOT NULL THEN
            BEGIN
                {{ m.read }}
                IF num_nulls(query) = 1 THEN RAISE data_exception USING MESSAGE = quote_literal(left(sent, 60)); END IF;
            EXCEPTION WHEN data_exception THEN
                problem := format('Cannot read the query (%s): pass a value like those in the column, which is %s.',
                                  left(SQLERRM, 120), pg_typeof(NULL::{{ ix.value.type }}));
            END;
        END IF;
        EXIT checks WHEN problem IS NOT NULL OR num_nulls(query) = 1;
        {{ m.prepare() if m.prepare is defined }}
    END;
    IF problem IS NOT NULL THEN
        query := NULL;
        k := 0;
    END IF;
    radius := CASE WHEN k = 0 THEN 0 ELSE greatest(least(radius, 1e160), -1e160) END;
    IF k > 1e15 THEN k := 1e15; END IF;
    reason := coalesce(reason, CASE
        WHEN scan_time < CASE WHEN k IS NULL THEN 600 ELSE 1300 END THEN 'the table is so small that a scan is quicker'
        WHEN k > budget / 2 THEN 'k is too large a share of the rows'
    END);
    {# To find k of n rows, the filter goes through k·usable/n, each at about six times the cost of refining one. #}
    few := CASE WHEN problem IS NULL THEN least(sqrt(6 * float8(coalesce(k, 10)) * usable), budget, {{ p.most_few }}) END;
END $body$;

{# `terms` are for the reach. A query that is far from all rows has no image. #}
CREATE OR REPLACE FUNCTION {{ ix.qualified("probe") }}(
    query {{ m.query_type }}, OUT head {{ cube }}.cube, OUT image {{ cube }}.cube, OUT terms float8[]
) STABLE STRICT LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    {{ mapping.declare() }}
BEGIN
    SELECT o.numbers INTO terms FROM {{ ix.qualified("parameter") }} o WHERE o.name = 'terms';
    {{ mapping.probe(m.point) }}
END $body$;
