{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% set columns = [ix.value] + ix.keys %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("state") }}(
    expected jsonb DEFAULT NULL, definition_token text DEFAULT NULL, exact boolean DEFAULT true,
    OUT is_renamed boolean, OUT is_restricted boolean, OUT problem text, OUT scan_reason text, OUT fit uuid, OUT token text, OUT usable bigint,
    OUT budget bigint, OUT scan_time float8, OUT pending bigint, {{ p.typed_keys("OUT ", arrays=true) }}
) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
-- What a search must know before it starts: whether to scan, and the keys that have no image to filter by.
-- A caller that took the index for something else, by `expected` or by `definition_token`, gets a `problem`.
DECLARE
    has_same_types boolean;
    has_null_keys boolean;
    inspected record;
    row_cost float8;
    entries bigint;
    most_entries bigint;
    {% for key in ix.keys %}
    unwatched_{{ key.alias }} {{ key.alias }}%TYPE;
    {% endfor %}
BEGIN
    is_renamed := false;
    is_restricted := fmindex.is_restricted({{ ix.name }});
    IF is_restricted THEN
        -- The search will scan. Even to plan a read of the table here would run its policies under our search_path.
        is_renamed := fmindex.is_renamed({{ ix.name }});
    ELSE
        -- This also locks the table, so that it cannot be swapped between the checks and the search.
        BEGIN
            -- coalesce sees through domains.
            SELECT {% for column in columns %}pg_typeof(coalesce(s.{{ column.alias }}, NULL)) = pg_typeof(w.{{ column.alias }}){{ " AND " if not loop.last }}{% endfor %}

            INTO has_same_types
            FROM (SELECT (NULL::{{ ix.qualified("pivot") }}).*) w LEFT JOIN (
                SELECT {% for column in columns %}t.{{ column.name }} AS {{ column.alias }}{{ ", " if not loop.last }}{% endfor %} FROM {{ ix.table }} t LIMIT 0
            ) s ON true;
        EXCEPTION WHEN undefined_table OR undefined_column OR invalid_schema_name THEN
            is_renamed := true;
        END;
    END IF;
    IF is_renamed AND fmindex.source({{ ix.name }}) IS NULL THEN
        problem := format('The table or column of index "%s" is gone: make it again, or drop the index.', {{ ix.name }});
    ELSIF NOT has_same_types THEN
        problem := format('The columns of index "%s" have new types: run fmindex reindex.', {{ ix.name }});
    ELSIF definition_token IS NOT NULL AND definition_token <> fmindex.definition_token({{ ix.name }}) THEN
        problem := format('The index "%s" has just been changed: search again.', {{ ix.name }});
    ELSIF expected IS NOT NULL THEN
        problem := fmindex.mismatch({{ ix.name }}, expected);
    END IF;

    inspected := fmindex.inspect({{ ix.name }});
    scan_reason := CASE
        WHEN is_renamed THEN 'the table or a column was renamed: run fmindex reindex'
        {% if not metric.has_exact_filter %}
        WHEN exact THEN 'the geometry "none" gives no bound to filter by'
        {% endif %}
        WHEN inspected.scan_reason IS NOT NULL THEN inspected.scan_reason
        WHEN is_restricted THEN 'row-level security applies to this role'
        WHEN {{ p.unlogged_rows() }} > 0 THEN 'the running statement has written rows that are logged only at its end'
    END;
    {% if plugins.metric_sql.has_changed is defined %}
    IF scan_reason IS NULL AND {{ plugins.metric_sql.has_changed() }} THEN
        scan_reason := 'the distance function changed: run fmindex reindex';
    END IF;
    {% endif %}
    IF scan_reason IS NOT NULL THEN RETURN; END IF;

    fit := (inspected.fit).id;
    token := (inspected.fit).tokens[1];
    usable := (inspected.fit).rows - (inspected.fit).unusable;
    -- Costs are in microseconds. `budget` is how many rows can be looked up and refined in the time of a scan.
    row_cost := coalesce(nullif(current_setting('fmindex.scan_cost', true), '')::float8, (inspected.fit).scan_cost, 1e9);
    scan_time := (inspected.fit).rows * row_cost;
    IF scan_time > 15000 AND row_cost < 1.5 AND current_setting('max_parallel_workers_per_gather') <> '0' THEN
        scan_time := scan_time / 1.5;
    END IF;
    budget := 64 + scan_time / (row_cost + 3);

    -- If a partition's triggers changed, or it is new, all its rows count as pending.
    IF inspected.unwatched <> '{}' THEN
        BEGIN
            EXECUTE $sql$SELECT {{ p.aggregated_keys("s.") }} FROM (SELECT {{ p.source_columns() }} FROM {{ ix.table }} t WHERE $sql$
                    || fmindex.in_parts(inspected.unwatched) || ' LIMIT $1) s' INTO {{ p.keys("unwatched_") }} USING budget + 1;
        EXCEPTION WHEN insufficient_privilege THEN
            scan_reason := 'the table has a new partition, whose bounds this role may not read: run fmindex reindex';
            RETURN;
        END;
    END IF;
    -- Rows that are written again and again can make the log longer to read than the table. An entry takes about 0.1.
    most_entries := least(1000 + 3 * scan_time, 1e15);
    entries := (SELECT count(*) FROM (SELECT FROM {{ ix.qualified("pending") }} LIMIT most_entries + 1) l);
    pending := 0;
    IF entries > most_entries THEN
        scan_reason := 'too many writes are pending: run fmindex reindex';
        RETURN;
    END IF;
    {% if not metric.has_unmapped_matches %}
    IF entries = 0 AND inspected.unwatched = '{}' THEN RETURN; END IF;
    {% endif %}
    SELECT count(*), bool_or(NOT {{ p.has_key("n.") }}), {{ p.aggregated_keys("n.") }}
    INTO pending, has_null_keys, {{ p.keys() }}
    FROM (
        SELECT DISTINCT {{ p.keys("l.") }} FROM (
            SELECT {{ p.keys("l.") }} FROM {{ ix.qualified("pending") }} l UNION ALL SELECT {{ p.unnested_keys("unwatched_") }}
        ) l
        {% if metric.has_unmapped_matches %}
        UNION SELECT {{ p.keys("u.") }} FROM {{ ix.qualified("unusable") }} u WHERE u.may_match
        {% endif %}
        LIMIT budget + 1
    ) n;
    scan_reason := CASE
        WHEN has_null_keys THEN 'some rows have a NULL key, or were written while it could not be logged: '
                                'give each row a key, and run fmindex reindex'
        WHEN greatest(pending, cardinality(unwatched_k1)) > budget THEN 'too many rows are pending: run fmindex reindex'
    END;
END $body$;
