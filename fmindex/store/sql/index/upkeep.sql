{# The statements of a reindex, and of a check. #}
{% import "index/parts.sql" as p with context %}
{% import "index/twins.sql" as twin with context %}

{% macro is_pending(row) -%}
    EXISTS (SELECT FROM {{ ix.own("pending") }} l WHERE {{ p.same_key("l", row) }})
{%- endmacro %}

{% macro has_key(row) %}num_nulls({{ p.keys(row ~ ".#") }}) = 0{% endmacro %}

{# A value as the indexer reads it. A user's function gets values through the text form, as in a search. #}
{% macro wire(value) -%}
{% if metric.reads == "any" %}CASE WHEN num_nulls({{ value }}) = 0 THEN format('%s', {{ p.for_python(value) }}) END
{%- else %}{{ p.for_python(value) }}
{%- endif %}
{%- endmacro %}

{% macro python_type() %}SELECT CAST(NULL AS {{ ix.value.python_type }}){% endmacro %}

{% macro due() %}
SELECT (SELECT count(*) FROM (SELECT DISTINCT {{ p.keys() }} FROM {{ ix.own("pending") }}) l) AS pending,
       f.id IS NOT NULL AS fitted, f.method IS NOT NULL AS mapped, f.rows, f.fitted_rows, f.changed_rows,
       f.unmeasured_rows, f.fitted_pruning,
       NOT f.wiring <@ fmindex.wiring(e) AS rewired,
       NOT f.files <@ fmindex.files(e.relation) AS rewritten,
       EXISTS (SELECT FROM {{ ix.own("pivot") }} v WHERE {{ is_pending("v") }}) AS pivot_changed,
       EXISTS (SELECT FROM {{ ix.own("image") }} i WHERE {{ is_pending("i") }}) AS image_changed,
       coalesce(f.last_segment, 0) AS last_segment, coalesce((SELECT max(id) FROM {{ ix.own("image") }}), 0) AS last_id
FROM fmindex.catalog e LEFT JOIN fmindex.fit f USING (name) WHERE e.name = {{ ix.name }}
{% endmacro %}

{# Log the rows of new partitions, and watch those from here on. #}
{% macro take_in_parts() %}
DO $body$
DECLARE
    now record;
BEGIN
    {# The parts are listed last, so that they take in any that comes meanwhile. #}
    SELECT w.wiring, w.files, fmindex.unwatched(e, f.wiring) AS parts INTO now
    FROM fmindex.catalog e JOIN fmindex.fit f USING (name), LATERAL (SELECT fmindex.wiring(e), fmindex.files(e.relation) OFFSET 0) w
    WHERE e.name = {{ ix.name }} AND f.wiring <@ w.wiring AND f.files <@ fmindex.files(e.relation);
    IF now.parts <> '{}' THEN
        EXECUTE $sql$INSERT INTO {{ ix.own("pending") }} SELECT {{ p.keys("s.#") }}
                     FROM (SELECT {{ p.source_columns() }} FROM {{ ix.table }} t WHERE $sql$ || fmindex.in_parts(now.parts) || ') s';
        UPDATE fmindex.fit SET wiring = now.wiring, files = now.files WHERE name = {{ ix.name }};
    END IF;
END $body$;
{% endmacro %}

{# Time a scan of ever more rows, from the first one and to a radius that takes in few. The last pass counts. #}
{% macro time_scan() %}
{% if metric.in_sql and not metric.geometry %}
{% import "index/refine.sql" as r with context %}
{% set value = "left(s.value, 1000)" if metric.reads == "text" else "s.value" %}
{% set rows %}(SELECT {{ value }} AS value FROM {{ p.source() }} s LIMIT size) e{% endset %}
DO $body$
#variable_conflict use_variable
DECLARE
    asked record; most float8; size bigint := 8; seen bigint; near bigint; start timestamptz; taken float8;
BEGIN
    SELECT a.* INTO asked FROM {{ ix.own("image") }} i JOIN {{ p.source() }} s ON {{ p.same_key("s", "i") }},
    {{ ix.own("prepare") }}({{ metric.name | literal }}, NULL, NULL, {{ twin.m.from_public(value) }}, NULL, 1, true) a
    WHERE i.id = (SELECT min(id) FROM {{ ix.own("image") }}) LIMIT 1;
    IF NOT FOUND OR asked.problem IS NOT NULL THEN RETURN; END IF;
    most := coalesce((SELECT {{ r.estimate("e.value", "1e160") }} FROM {{ rows }} ORDER BY 1 OFFSET 1 LIMIT 1), 0);
    most := CASE WHEN most > 0 THEN most / 2 ELSE most END;
    FOR pass IN 1..9 LOOP
        start := clock_timestamp();
        SELECT count(*), count(*) FILTER (WHERE {{ r.estimate("e.value", "most") }} <= most) INTO seen, near FROM {{ rows }};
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

{% macro rows(pending_only, range=none) %}
COPY (
    SELECT {{ wire("s.value") }}, {{ p.keys("s.#") }} FROM {{ p.source() }} s
    WHERE {{ is_pending("s") if pending_only else has_key("s") }} AND {{ p.in_range("s", range) }}
) TO STDOUT (FORMAT binary)
{% endmacro %}

{# Every so many keys, as text. #}
{% macro cuts(pending_only) %}
SELECT {% for key in p.range_keys %}to_jsonb(s.{{ key.alias }}) ->> 0{{ ", " if not loop.last }}{% endfor %} FROM (
    SELECT {{ p.keys("s.#") }}, row_number() OVER (ORDER BY {{ p.keys("s.#") }}) AS place
    FROM {{ "(SELECT DISTINCT " ~ p.keys() ~ " FROM " ~ ix.own("pending") ~ ")" if pending_only else p.source() }} s WHERE {{ has_key("s") }}
) s WHERE mod(s.place, :size) = 0 ORDER BY s.place
{% endmacro %}

{% macro is_restricted() %}SELECT row_security_active(relation) FROM fmindex.locate({{ ix.name }}){% endmacro %}

{% macro has_null_keys() %}SELECT EXISTS (SELECT FROM {{ p.source() }} s WHERE {{ p.keys("s.# IS NULL", " OR ") }}){% endmacro %}

{% macro cubes(head, image) %}array_remove(ARRAY[{{ head }}, {{ image }}], NULL){% endmacro %}

{% macro images(segments) %}
COPY (
    SELECT {{ cubes("h.head", "i.image") }}, {{ p.keys("i.#") }} FROM (
        SELECT unnest(l.ids) AS id, unnest(l.heads) AS head FROM {{ ix.own("leaf") }} l WHERE l.segment IN ({{ segments | join(", ") }})
    ) h JOIN {{ ix.own("image") }} i USING (id)
) TO STDOUT (FORMAT binary)
{% endmacro %}

{# While a row has a NULL key, searches scan, so it needs no image. #}
{% macro audit() %}
COPY (
    SELECT {{ wire("s.value") }}, convert_to(json_build_array(
        concat_ws(', ', {{ p.keys("s.#") }}),
        l.k1 IS NOT NULL OR NOT {{ has_key("s") }} AND EXISTS (SELECT FROM {{ ix.own("pending") }} n WHERE NOT {{ has_key("n") }}),
        u.k1 IS NOT NULL
    )::text, 'UTF8'), ARRAY(
        SELECT unnest({{ cubes("f.heads[array_position(f.ids, i.id)]", "i.image") }})
        FROM {{ ix.own("image") }} i JOIN {{ ix.own("leaf") }} f ON f.id = i.leaf WHERE {{ p.same_key("i", "s") }}
    )
    FROM {{ p.source() }} s
    LEFT JOIN (SELECT DISTINCT {{ p.keys() }} FROM {{ ix.own("pending") }}) l ON {{ p.same_key("l", "s") }}
    LEFT JOIN (SELECT DISTINCT {{ p.keys() }} FROM {{ ix.own("unusable") }} WHERE may_match) u ON {{ p.same_key("u", "s") }}
) TO STDOUT (FORMAT binary)
{% endmacro %}

{% macro segments() %}
SELECT segment, sum(cardinality(ids)), count(*) FROM {{ ix.own("leaf") }} GROUP BY segment
{% endmacro %}

{% macro remove_segments(segments) %}
WITH gone AS (DELETE FROM {{ ix.own("leaf") }} l WHERE l.segment IN ({{ segments | join(", ") }}) RETURNING l.ids),
     pieces AS (DELETE FROM {{ ix.own("piece") }} l WHERE l.segment IN ({{ segments | join(", ") }}))
DELETE FROM {{ ix.own("image") }} i WHERE i.id IN (SELECT unnest(g.ids) FROM gone g)
{% endmacro %}

{% macro written_columns(table) -%}
    {{ {"leaf": "id, segment, ids, heads", "image": "id, leaf, image, " ~ p.keys(), "unusable": "may_match, " ~ p.keys()}[table] }}
{%- endmacro %}

{% macro copy_into(table) %}
COPY {{ ix.own(table) }} ({{ written_columns(table) }}) FROM STDIN (FORMAT binary)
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

{# Each image's pieces, from the value that its row has in this snapshot. #}
{% macro entries() -%}
SELECT e.piece, f.segment, i.id, e.word
FROM {{ ix.own("leaf") }} f JOIN {{ ix.own("image") }} i ON i.leaf = f.id JOIN {{ p.source() }} s ON {{ p.same_key("s", "i") }},
     LATERAL ({{ twin.pieces.pieces("s.value") }}) e (piece, word)
{%- endmacro %}

{% macro list_pieces() %}
{% if twin.pieces %}
INSERT INTO {{ ix.own("piece") }}
SELECT g.piece, g.segment, cardinality(g.ids[at:at + 239]), g.ids[at:at + 239], g.words[at:at + 239] FROM (
    SELECT e.piece, e.segment, array_agg(e.id) AS ids, array_agg(e.word) AS words
    FROM ({{ entries() }} WHERE f.id > :last_id AND i.id > :last_id) e GROUP BY e.piece, e.segment
) g, generate_series(1, cardinality(g.ids), 240) at
{% endif %}
{% endmacro %}

{% macro count_unlisted() %}
{% if twin.pieces %}
SELECT count(DISTINCT m.id) FROM (
    {{ entries() }} WHERE NOT {{ is_pending("s") }}
    EXCEPT SELECT l.piece, l.segment, unnest(l.ids), unnest(l.words) FROM {{ ix.own("piece") }} l
) m
{% endif %}
{% endmacro %}

{# Take out what the index holds on pending rows. A leaf's box shrinks with it. #}
{% macro purge() %}
WITH gone AS (
    DELETE FROM {{ ix.own("image") }} i WHERE {{ is_pending("i") }} RETURNING i.id, i.leaf
), gone_unusable AS (
    DELETE FROM {{ ix.own("unusable") }} u WHERE {{ is_pending("u") }} RETURNING u.may_match
{% if twin.pieces %}
), touched AS MATERIALIZED (
    SELECT e.place, array_agg(e.id) AS ids FROM (
        SELECT l.ctid AS place, unnest(l.ids) AS id FROM {{ ix.own("piece") }} l
        WHERE l.segment IN (SELECT f.segment FROM {{ ix.own("leaf") }} f JOIN gone g ON g.leaf = f.id)
    ) e WHERE (e.id IN (SELECT g.id FROM gone g)) IS TRUE GROUP BY e.place
), emptied_pieces AS (
    DELETE FROM {{ ix.own("piece") }} l USING touched t WHERE l.ctid = t.place AND l.ids <@ t.ids
), thinned_pieces AS (
    UPDATE {{ ix.own("piece") }} l SET (entries, ids, words) = (
        SELECT count(*), array_agg(e.id), array_agg(e.word) FROM unnest(l.ids, l.words) e (id, word) WHERE e.id <> ALL (t.ids)
    ) FROM touched t WHERE l.ctid = t.place AND NOT l.ids <@ t.ids
{% endif %}
), by_leaf AS (
    SELECT leaf, array_agg(id) AS ids FROM gone GROUP BY leaf
), emptied AS (
    DELETE FROM {{ ix.own("leaf") }} l USING by_leaf g WHERE l.id = g.leaf AND l.ids <@ g.ids
), thinned AS (
    UPDATE {{ ix.own("leaf") }} l SET (ids, heads) = (
        SELECT array_agg(h.id), array_agg(h.head) FROM unnest(l.ids, l.heads) h (id, head) WHERE h.id <> ALL (g.ids)
    ) FROM by_leaf g WHERE l.id = g.leaf AND NOT l.ids <@ g.ids
)
SELECT (SELECT count(*) FROM gone) + count(*) AS rows, count(*) FILTER (WHERE NOT may_match OR {{ metric.geometry is not none }}) AS unusable
FROM gone_unusable
{% endmacro %}

{# A row with a NULL key cannot be looked up. While there is one, an entry stays, and makes searches scan. #}
{% macro clear_log() %}
WITH gone AS (DELETE FROM {{ ix.own("pending") }} RETURNING {{ p.keys() }})
INSERT INTO {{ ix.own("pending") }}
SELECT {{ p.keys("s.#") }} FROM {{ p.source() }} s
WHERE NOT {{ has_key("s") }} AND (:whole OR EXISTS (SELECT FROM gone g WHERE NOT {{ has_key("g") }})) LIMIT 1
{% endmacro %}

{% macro save_fit() %}
INSERT INTO fmindex.fit (
    name, id, method, wiring, files, fitted_at, fitted_because, fitted_rows, fitted_pruning,
    pruning, changed_rows, unmeasured_rows, rows, unusable, segments, last_segment
)
SELECT e.name, gen_random_uuid(), :method, fmindex.wiring(e), fmindex.files(e.relation), now(), :why, :filled, :pruning,
       :pruning, 0, 0, :rows, :unusable, :segments, :segments
FROM fmindex.catalog e WHERE e.name = {{ ix.name }}
{% endmacro %}

{% macro update_fit() %}
UPDATE fmindex.fit SET
    changed_rows = changed_rows + :changed, rows = rows + :rows, unusable = unusable + :unusable,
    pruning = coalesce(:pruning, pruning),
    unmeasured_rows = CASE WHEN CAST(:pruning AS float8) IS NULL THEN unmeasured_rows + :changed ELSE 0 END,
    segments = (SELECT count(DISTINCT segment) FROM {{ ix.own("leaf") }}), last_segment = :last_segment
WHERE name = {{ ix.name }}
{% endmacro %}

{# Whether the last job failed, or died between its fit and the record of its run. Either leaves dead rows. #}
{% macro is_untidy() %}
SELECT EXISTS (
    SELECT FROM fmindex.fit f LEFT JOIN fmindex.run r USING (name)
    WHERE f.name = {{ ix.name }} AND (r.error IS NULL AND r.ended_at >= f.fitted_at) IS NOT TRUE
)
{% endmacro %}

{# The tables that are far longer than their rows need, and how many pages would do. A leaf may need a whole one. #}
{% macro loose_tables() %}
SELECT t.suffix, ceil(1.05 * c.reltuples / t.on_a_page)::bigint + 8 AS pages FROM (VALUES
    ('pending', 100),
    ('leaf', 1),
    ('image', (SELECT greatest(floor(8168 / (avg(pg_column_size(i.*)) + 12)), 1) FROM (TABLE {{ ix.own("image") }} LIMIT 500) i))
) t (suffix, on_a_page)
JOIN pg_class c ON c.relname = {{ ix.name }} || '_' || t.suffix AND c.relnamespace = 'fmindex'::regnamespace
WHERE c.relpages > 1.25 * c.reltuples / t.on_a_page + 64
{% endmacro %}

{# From the end, in ever larger steps. The file grows if there is no room, as while an old snapshot keeps the old rows. #}
{% macro move_forward(table, pages) %}
{% set columns = written_columns(table) %}
DO $body$
#variable_conflict use_variable
DECLARE
    own regclass := format('fmindex.%I', {{ ix.name }} || '_{{ table }}');
    size bigint := pg_relation_size(own);
    start bigint;
BEGIN
    FOR step IN 3..40 LOOP
        start := greatest({{ pages }}, size / current_setting('block_size')::int - (int8 '1' << step));
        WITH moved AS (
            DELETE FROM {{ ix.own(table) }}
            WHERE ctid >= format('(%s,0)', start)::tid RETURNING {{ columns }}
        )
        INSERT INTO {{ ix.own(table) }} ({{ columns }}) SELECT * FROM moved;
        EXIT WHEN pg_relation_size(own) > size OR (NOT FOUND AND start = {{ pages }});
    END LOOP;
END $body$;
{% endmacro %}

{% macro vacuum(shorten) %}
VACUUM (SKIP_LOCKED, {{ "TRUNCATE" if shorten else "TRUNCATE false, ANALYZE" }}) {% for table in tables %}{{ ix.own(table) }}{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}
