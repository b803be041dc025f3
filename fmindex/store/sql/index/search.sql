{# The search as a function, for a metric that the server can compute. All rows count, or those whose keys are listed. #}
{% import "index/parts.sql" as p with context %}
{% import "index/loop.sql" as search_loop with context %}
{% import "index/refine.sql" as refine with context %}
{% import "index/plugins.sql" as plugins with context %}

{# A set operation hashes, where a join of two arrays of unknown length might compare all with all. #}
{% macro listed(prefix) %}SELECT {{ p.unnested_keys(prefix) }} INTERSECT SELECT {{ p.unnested_keys("among_") }}{% endmacro %}

{# The LIMIT cuts nothing. Without it the planner adds up both branches, and scans a table of some thousand rows. #}
{% set counting_seeds -%}
    SELECT {{ p.unnested_keys("seeds.") }} WHERE listed_rows IS NULL UNION ALL ({{ listed("seeds.") }}) LIMIT cardinality(seeds.k1)
{%- endset %}

{% macro find_candidates(for_nearest) %}
{% call search_loop.candidates(for_nearest, are_few="listed_rows <= asked.few", seeds_per_row="seeds_per_row",
                               most_seeds="least(4 * asked.budget, listed_rows / 4)") -%}
    {{ p.rows_by_key(p.source(), counting_seeds) }}
{%- endcall %}
{% endmacro %}

{% set chosen_rows = p.rows_by_key(p.source(), "SELECT " ~ p.unnested_keys("chosen_")) %}

{# For EXECUTE, with the query, the radius, k and the listed keys as parameters. #}
{% set scan_of_renamed %}
    {% set rows -%}
    (SELECT * FROM source s WHERE $4 IS NULL OR EXISTS (
        SELECT FROM (SELECT {% for key in ix.keys %}unnest(${{ loop.index + 3 }}) AS {{ key.alias }}{{ ", " if not loop.last }}{% endfor %}) c
        WHERE {{ p.same_key("s.", "c.") }}
    ))
    {%- endset %}
    {{ refine.closest(rows, most=refine.capped("$2", rows, "$1", "$3"), query="$1", radius="$2", k="$3") }}
{% endset %}

CREATE OR REPLACE FUNCTION {{ ix.qualified("search") }}(
    expected jsonb, definition_token text, sent text, query {{ plugins.metric_sql.query_type }}, radius float8, k bigint,
    exact boolean, explaining boolean{% for key in ix.keys %}, among_{{ key.alias }} {{ key.type }}[] DEFAULT NULL{% endfor %},
    {{ p.callers_path }}
) RETURNS TABLE ({{ p.typed_keys() }}, distance float8, report jsonb)
STABLE ROWS 10 LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
-- Gives the matches, nearest first. A row with a report tells of bad input, or explains the search.
DECLARE
    asked record;
    candidates record;
    listed_rows bigint := cardinality(among_k1);
    seeds_per_row bigint := 1;
    most float8;
    {% for key in ix.keys %}
    chosen_{{ key.alias }} among_{{ key.alias }}%TYPE;
    {% endfor %}
BEGIN
    IF num_nulls(sent, query) = 2 OR num_nulls(radius, k) = 2 THEN RETURN; END IF;
    asked := {{ ix.qualified("prepare") }}(expected, definition_token, sent, query, radius, k, exact, callers_path);
    IF asked.problem IS NOT NULL THEN
        report := jsonb_build_object('problem', asked.problem);
        RETURN NEXT;
        RETURN;
    END IF;
    k := asked.k;
    {{ p.use_callers_path("asked.is_restricted") }}

    IF asked.is_renamed THEN
        RETURN QUERY EXECUTE {{ p.over_source(scan_of_renamed) }} USING asked.query, asked.radius, k, {{ p.keys("among_") }};
        report := jsonb_build_object('scan_reason', asked.scan_reason);
        IF explaining THEN RETURN NEXT; END IF;
        RETURN;
    END IF;

    IF listed_rows > 0 THEN seeds_per_row := greatest(asked.usable / listed_rows, 1); END IF;
    IF k IS NULL THEN
        {{ find_candidates(for_nearest=false) }} INTO candidates;
    ELSE
        {{ find_candidates(for_nearest=true) }} INTO candidates;
    END IF;
    radius := candidates.radius;
    most := candidates.most;

    IF candidates.scan_reason IS NOT NULL THEN
        {{ p.assign_keys("chosen_", "among_") }}
    ELSIF listed_rows IS NULL THEN
        {{ p.assign_keys("chosen_", "candidates.") }}
    ELSE
        SELECT {{ p.aggregated_keys("c.") }} INTO {{ p.keys("chosen_") }} FROM ({{ listed("candidates.") }}) c;
    END IF;

    -- Each way to refine is a statement of its own, so that the planner can run a scan in parallel.
    IF candidates.scan_reason IS NULL OR listed_rows IS NOT NULL THEN
        IF k IS NULL THEN
            RETURN QUERY {{ refine.within(chosen_rows) }};
        ELSE
            RETURN QUERY {{ refine.nearest(chosen_rows) }};
        END IF;
    ELSIF k IS NULL THEN
        RETURN QUERY {{ refine.within(p.source()) }};
    ELSIF radius < 1e160 THEN
        RETURN QUERY {{ refine.nearest(refine.in_reach(p.source())) }};
    ELSE
        RETURN QUERY {{ refine.nearest(p.source()) }};
    END IF;
    IF explaining THEN
        report := candidates.stages || jsonb_build_object('scan_reason', candidates.scan_reason);
        RETURN NEXT;
    END IF;
END $body$;
