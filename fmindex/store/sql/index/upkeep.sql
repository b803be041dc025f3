{# The statements of a reindex. All but the first and the last run in one snapshot. #}
{% import "index/parts.sql" as p with context %}

{% macro is_pending(row) -%}
    EXISTS (SELECT FROM {{ ix.own("pending") }} l WHERE {{ p.same_key("l", row) }})
{%- endmacro %}

{% macro has_key(row) %}num_nulls({{ p.keys(row ~ ".#") }}) = 0{% endmacro %}

{# A value as the indexer reads it. A user's function gets values through the text form, as in a search. #}
{% macro wire(value) -%}
{% if metric.reads == "vector" %}{{ value }}::{{ "real[]" if ix.value.is_single else "float8[]" }}
{%- elif metric.reads == "text" %}convert_to({{ value }}::text, 'UTF8')
{%- else %}CASE WHEN num_nulls({{ value }}) = 0 THEN format('%s', {{ p.for_python(value) }}) END
{%- endif %}
{%- endmacro %}

{% macro python_type() %}SELECT CAST(NULL AS {{ ix.value.python_type }}){% endmacro %}

{% macro due() %}
SELECT (SELECT count(*) FROM (SELECT DISTINCT {{ p.keys() }} FROM {{ ix.own("pending") }}) l) AS pending,
       f.id IS NOT NULL AS fitted, f.method IS NOT NULL AS mapped, f.fitted_rows, f.changed_rows,
       f.wiring IS DISTINCT FROM fmindex.wiring(e) AS rewired,
       f.files IS DISTINCT FROM fmindex.files(e.relation) AS rewritten,
       EXISTS (SELECT FROM {{ ix.own("pivot") }} v WHERE {{ is_pending("v") }}) AS pivot_changed,
       coalesce(f.segments, 0) AS segments, coalesce((SELECT max(id) FROM {{ ix.own("image") }}), 0) AS last_id
FROM fmindex.catalog e LEFT JOIN fmindex.fit f USING (name) WHERE e.name = {{ ix.name }}
{% endmacro %}

{% macro count() %}
SELECT count(*) AS rows, count(s.value) AS filled FROM {{ p.source() }} s
{% endmacro %}

{# In a fixed, shuffled order, so that any first part is a sample too. #}
{% macro sample(percent) %}
COPY (
    SELECT {{ wire("s.value") }},
           convert_to(json_build_array(s.part, s.place, concat_ws(', ', {{ p.keys("s.#") }}))::text, 'UTF8')
    FROM (
        SELECT {{ p.source_columns() }}, t.tableoid::bigint AS part, t.ctid AS place
        FROM {{ ix.table }} t TABLESAMPLE BERNOULLI ({{ percent }}) REPEATABLE (0)
        ORDER BY hashtid(t.ctid)
    ) s WHERE num_nulls(s.value) = 0
) TO STDOUT (FORMAT binary)
{% endmacro %}

{% macro rows(pending_only) %}
COPY (
    SELECT {{ wire("s.value") }}, {{ p.keys("s.#") }} FROM {{ p.source() }} s
    WHERE {{ is_pending("s") if pending_only else has_key("s") }}
) TO STDOUT (FORMAT binary)
{% endmacro %}

{% macro copy_into(table, columns) %}
COPY {{ ix.own(table) }} ({{ columns }}{{ ", " ~ p.keys() if table != "leaf" }}) FROM STDIN (FORMAT binary)
{% endmacro %}

{% macro head_type() %}
SELECT atttypid::bigint FROM pg_attribute WHERE attrelid = CAST(CAST(:leaf AS text) AS regclass) AND attname = 'box'
{% endmacro %}

{% macro save_pivot() %}
INSERT INTO {{ ix.own("pivot") }} SELECT :number, {{ p.source_columns() }} FROM {{ ix.table }} t
WHERE t.tableoid = CAST(:part AS oid) AND t.ctid = CAST(:place AS tid)
{% endmacro %}

{% macro save_parameter() %}
INSERT INTO {{ ix.own("parameter") }} VALUES (:name, CAST(:shape AS int[]), CAST(:numbers AS float8[]))
{% endmacro %}

{% macro slice_axes() %}
INSERT INTO {{ ix.own("axis") }}
SELECT number, s.part, s.slice
FROM (SELECT shape, numbers || '{}'::float8[] AS numbers FROM {{ ix.own("parameter") }} WHERE name = 'axes' OFFSET 0) o,
     generate_series(1, o.shape[1]) number,
     unnest(fmindex.slices(o.numbers[(number - 1) * o.shape[2] + 1:number * o.shape[2]])) WITH ORDINALITY s (slice, part)
{% endmacro %}

{# Take out what the index holds on pending rows. A leaf's box shrinks with it. #}
{% macro purge() %}
WITH gone AS (
    DELETE FROM {{ ix.own("image") }} i WHERE {{ is_pending("i") }} RETURNING i.id, i.leaf
), gone_unusable AS (
    DELETE FROM {{ ix.own("unusable") }} u WHERE {{ is_pending("u") }} RETURNING 1
), by_leaf AS (
    SELECT leaf, array_agg(id) AS ids FROM gone GROUP BY leaf
), emptied AS (
    DELETE FROM {{ ix.own("leaf") }} l USING by_leaf g WHERE l.id = g.leaf AND l.ids <@ g.ids
), thinned AS (
    UPDATE {{ ix.own("leaf") }} l SET (ids, heads) = (
        SELECT array_agg(h.id), array_agg(h.head) FROM unnest(l.ids, l.heads) h (id, head) WHERE h.id <> ALL (g.ids)
    ) FROM by_leaf g WHERE l.id = g.leaf AND NOT l.ids <@ g.ids
)
SELECT (SELECT count(*) FROM gone) AS images, (SELECT count(*) FROM gone_unusable) AS unusable
{% endmacro %}

{# A row with a NULL key cannot be looked up. While there is one, an entry stays, and makes searches scan. #}
{% macro clear_log() %}
WITH gone AS (DELETE FROM {{ ix.own("pending") }} RETURNING {{ p.keys() }})
INSERT INTO {{ ix.own("pending") }}
SELECT {{ p.keys("s.#") }} FROM {{ p.source() }} s
WHERE NOT {{ has_key("s") }} AND (:whole OR EXISTS (SELECT FROM gone g WHERE NOT {{ has_key("g") }})) LIMIT 1
{% endmacro %}

{% macro save_fit() %}
INSERT INTO fmindex.fit
SELECT e.name, gen_random_uuid(), :method, fmindex.wiring(e), fmindex.files(e.relation),
       :rows, 0, :rows, :unusable, :segments, now(), now()
FROM fmindex.catalog e WHERE e.name = {{ ix.name }}
{% endmacro %}

{% macro update_fit() %}
UPDATE fmindex.fit SET changed_rows = changed_rows + :changed, rows = rows + :rows, unusable = unusable + :unusable,
                       segments = :segments, reindexed_at = now()
WHERE name = {{ ix.name }}
{% endmacro %}

{% macro vacuum() %}
VACUUM (ANALYZE, SKIP_LOCKED) {% for table in tables %}{{ ix.own(table) }}{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}
