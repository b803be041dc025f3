{# Checking a query and mapping it, for a metric that the server can compute. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% set metric_sql, mapping_sql = plugins.metric_sql, plugins.mapping_sql %}
{{ metric_sql.functions() }}

CREATE OR REPLACE FUNCTION {{ ix.qualified("prepare") }}(
    expected jsonb, definition_token text, sent text, INOUT query {{ metric_sql.query_type }}, INOUT radius float8, INOUT k bigint,
    exact boolean, {{ p.callers_path }},
    OUT problem text, OUT scan_reason text, OUT is_renamed boolean, OUT is_restricted boolean, OUT usable bigint, OUT budget bigint,
    OUT few bigint, OUT pending bigint, {{ p.typed_keys("OUT ", arrays=true) }}, OUT relative_error float8, OUT absolute_error float8
    {%- for name, type in plugins.prepared %}, OUT {{ name }} {{ type }}{% endfor %}

) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
-- Checks a request, and reads the index's state. The query comes as `query`, or from Python as the text `sent`.
-- Exactly one of `radius` and `k` is given. With a `problem` there is nothing to search.
-- If no more than `few` rows count, it is quicker to refine them all than to filter.
DECLARE
    scan_time float8;
    {{ metric_sql.declare() if metric_sql.declare is defined }}
BEGIN
    SELECT s.problem, s.scan_reason, s.is_renamed, s.is_restricted, s.usable, s.budget, s.scan_time, s.pending, {{ p.keys("s.") }}
    INTO problem, scan_reason, is_renamed, is_restricted, usable, budget, scan_time, pending, {{ p.keys() }}
    FROM {{ ix.qualified("state") }}(expected, definition_token, exact) s;
    problem := CASE
        WHEN problem IS NOT NULL THEN problem
        WHEN radius < float8 '{{ metric.least }}' OR radius = 'NaN'
            THEN format('The radius is %s: pass a number{{ ", 0 or more" if metric.least == 0 }}.', radius)
        WHEN k < 0 THEN format('k is %s: pass a whole number, 0 or more.', k)
    END;
    relative_error := 0;
    absolute_error := 0;
    <<checks>> BEGIN
        IF problem IS NULL AND sent IS NOT NULL THEN
            BEGIN
                {{ metric_sql.read }}
                IF num_nulls(query) = 1 THEN RAISE data_exception USING MESSAGE = quote_literal(left(sent, 60)); END IF;
            EXCEPTION WHEN data_exception THEN
                problem := format('Cannot read the query (%s): pass a value like those in the column, which is %s.',
                                  left(SQLERRM, 120), pg_typeof(NULL::{{ ix.value.type }}));
            END;
        END IF;
        EXIT checks WHEN problem IS NOT NULL OR num_nulls(query) = 1;
        {{ metric_sql.prepare() if metric_sql.prepare is defined }}
    END;
    IF problem IS NOT NULL THEN
        query := NULL;
        k := 0;
    END IF;
    -- From here on, 1e160 stands for no radius. Unlike infinity, it can be widened and multiplied by zero.
    radius := CASE WHEN k = 0 THEN 0 ELSE greatest(least(radius, 1e160), -1e160) END;
    IF k > 1e15 THEN k := 1e15; END IF;
    scan_reason := coalesce(scan_reason, CASE
        WHEN scan_time < CASE WHEN k IS NULL THEN 600 ELSE 1300 END THEN 'the table is so small that a scan is quicker'
        WHEN k > budget / 2 THEN 'k is too large a share of the rows'
    END);
    -- To find k of n rows, the filter goes through k * usable / n, each at about six times the cost of refining one.
    few := CASE WHEN problem IS NULL THEN least(sqrt(6 * float8(coalesce(k, 10)) * usable), budget, {{ p.most_few }}) END;
END $body$;

CREATE OR REPLACE FUNCTION {{ ix.qualified("probe") }}(
    query {{ metric_sql.query_type }}, OUT head {{ plugins.point_type }}, OUT image {{ plugins.point_type }},
    OUT size float8, OUT terms float8[]
) STABLE STRICT LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
-- Maps a query. `size`, which is its head's length, and `terms` give its reach. A query that is far from all rows has no image.
DECLARE
    {{ mapping_sql.declare() }}
BEGIN
    SELECT o.numbers INTO terms FROM {{ ix.qualified("parameter") }} o WHERE o.name = 'terms';
    {{ mapping_sql.probe(metric_sql.point) }}
    IF size IS NULL THEN size := {{ plugins.length_of("head") }}; END IF;
END $body$;
