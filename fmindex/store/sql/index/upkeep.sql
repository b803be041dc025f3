{# What a reindex must know, and what it records. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}

{% macro has_lost_writes() %}SELECT EXISTS (SELECT FROM {{ ix.qualified("pending") }} WHERE is_lost){% endmacro %}

{% macro due() %}
SELECT (SELECT count(*) FROM (SELECT DISTINCT {{ p.keys() }} FROM {{ ix.qualified("pending") }}) l) AS pending,
       f.id IS NOT NULL AS fitted, f.method IS NOT NULL AS mapped, f.rows, f.fitted_rows, f.changed_rows,
       f.unmeasured_rows, f.fitted_pruning,
       NOT f.trigger_fingerprint <@ fmindex.trigger_fingerprint(e) OR ({{ has_lost_writes() }}) AS missed_writes,
       NOT f.files <@ fmindex.files(e.relation) AS rewritten,
       EXISTS (SELECT FROM {{ ix.qualified("pivot") }} v WHERE {{ p.is_pending("v.") }}) AS pivot_changed,
       EXISTS (SELECT FROM {{ ix.qualified("image") }} i WHERE {{ p.is_pending("i.") }}) AS image_changed,
       coalesce(f.last_segment, 0) AS last_segment, coalesce((SELECT max(id) FROM {{ ix.qualified("image") }}), 0) AS last_id
FROM fmindex.catalog e LEFT JOIN fmindex.fit f USING (name) WHERE e.name = {{ ix.name }}
{% endmacro %}

{# Log the rows of new partitions, and watch those from here on. #}
{% macro take_in_parts() %}
DO $body$
DECLARE
    now record;
BEGIN
    SELECT w.trigger_fingerprint, w.files, fmindex.changed_parts(w.trigger_fingerprint, f.trigger_fingerprint) AS parts INTO now
    FROM fmindex.catalog e JOIN fmindex.fit f USING (name), LATERAL (SELECT fmindex.trigger_fingerprint(e), fmindex.files(e.relation) OFFSET 0) w
    WHERE e.name = {{ ix.name }} AND f.trigger_fingerprint <@ w.trigger_fingerprint AND f.files <@ w.files;
    IF now.parts <> '{}' THEN
        EXECUTE $sql$INSERT INTO {{ ix.qualified("pending") }} SELECT {{ p.keys("s.") }}, now()
                     FROM (SELECT {{ p.source_columns() }} FROM {{ ix.table }} t WHERE $sql$ || fmindex.in_parts(now.parts) || ') s';
        UPDATE fmindex.fit SET trigger_fingerprint = now.trigger_fingerprint, files = now.files WHERE name = {{ ix.name }};
    END IF;
END $body$;
{% endmacro %}

{# Time a scan of ever more rows, from the first one and to a radius that takes in few. The last pass counts. #}
{% macro time_scan() %}
{% if metric.has_cheap_scan %}
{% import "index/refine.sql" as refine with context %}
{% set value = "left(s.value, 1000)" if metric.reads == "text" else "s.value" %}
{% set rows %}(SELECT {{ value }} AS value FROM {{ p.source() }} s LIMIT size) e{% endset %}
DO $body$
#variable_conflict use_variable
DECLARE
    asked record; most float8; size bigint := 8; seen bigint; near bigint; start timestamptz; taken float8;
BEGIN
    SELECT a.* INTO asked FROM {{ ix.qualified("image") }} i JOIN {{ p.source() }} s ON {{ p.same_key("s.", "i.") }},
    {{ ix.qualified("prepare") }}(NULL, NULL, NULL, {{ plugins.metric_sql.from_public(value) }}{{ plugins.metric_sql.default_collation | default("") }}, NULL, 1, true) a
    WHERE i.id = (SELECT min(id) FROM {{ ix.qualified("image") }}) LIMIT 1;
    IF NOT FOUND OR asked.problem IS NOT NULL THEN RETURN; END IF;
    most := coalesce((SELECT {{ refine.estimate("e.value", "1e160") }} FROM {{ rows }} ORDER BY 1 OFFSET 1 LIMIT 1), 0);
    most := CASE WHEN most > 0 THEN most / 2 ELSE most END;
    FOR pass IN 1..9 LOOP
        start := clock_timestamp();
        SELECT count(*), count(*) FILTER (WHERE {{ refine.estimate("e.value", "most") }} <= most) INTO seen, near FROM {{ rows }};
        taken := 1e6 * extract(epoch FROM clock_timestamp() - start);
        EXIT WHEN pass > 1 AND (taken > 8000 OR seen < size);
        size := 4 * size;
    END LOOP;
    UPDATE fmindex.fit SET scan_cost = taken / seen WHERE name = {{ ix.name }};
END $body$;
{% endif %}
{% endmacro %}

{% macro count() %}
SELECT count(*) AS rows, count(s.value) AS filled FROM {{ p.source() }} s
{% endmacro %}

{# A row with a NULL key cannot be looked up. While there is one, an entry stays, and makes searches scan. #}
{% macro clear_log() %}
WITH gone AS (DELETE FROM {{ ix.qualified("pending") }} RETURNING {{ p.keys() }})
INSERT INTO {{ ix.qualified("pending") }}
SELECT {{ p.keys("s.") }}, now() FROM {{ p.source() }} s
WHERE NOT {{ p.has_key("s.") }} AND (:whole OR EXISTS (SELECT FROM gone g WHERE NOT {{ p.has_key("g.") }})) LIMIT 1
{% endmacro %}

{% macro save_fit() %}
INSERT INTO fmindex.fit (
    name, id, tokens, method, trigger_fingerprint, files, fitted_at, fitted_because, fitted_rows, fitted_pruning,
    pruning, changed_rows, unmeasured_rows, rows, unusable, segments, last_segment
)
SELECT e.name, gen_random_uuid(), ARRAY[gen_random_uuid()], :method, fmindex.trigger_fingerprint(e), fmindex.files(e.relation),
       now(), :why, :filled, :pruning, :pruning, 0, 0, :rows, :unusable, :segments, :segments
FROM fmindex.catalog e WHERE e.name = {{ ix.name }}
{% endmacro %}

{# A cache can catch up from any of the tokens that are kept. They fit in the row, so that no search must unpack them. #}
{% macro update_fit() %}
UPDATE fmindex.fit SET
    tokens = gen_random_uuid() || tokens[1:63],
    changed_rows = changed_rows + :changed, rows = rows + :rows, unusable = unusable + :unusable,
    pruning = coalesce(:pruning, pruning),
    unmeasured_rows = CASE WHEN CAST(:pruning AS float8) IS NULL THEN unmeasured_rows + :changed ELSE 0 END,
    segments = (SELECT count(DISTINCT segment) FROM {{ ix.qualified("leaf") }}), last_segment = :last_segment
WHERE name = {{ ix.name }}
{% endmacro %}
