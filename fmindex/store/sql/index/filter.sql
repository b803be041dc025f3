{# The range query. It sees only images and probes, and so serves every metric. Where pieces serve, they go first. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% import "index/pieces.sql" as pieces with context %}
{% set image_distance = plugins.image_distance %}

{% set leaves_for_seeds %}(SELECT least(30, 4 + sqrt(f.rows) / 9)::int FROM fmindex.fit f WHERE f.name = {{ ix.name }}){% endset %}

{% macro near_leaves() -%}
{{ ix.qualified("leaves") }} l
    WHERE fmindex.box_overlaps(l.box, centre, reach) AND {{ image_distance }}(l.box, centre) <= reach
{%- endmacro %}

{% macro near_heads() -%}
SELECT h.id FROM (
    SELECT unnest(l.ids) AS id, unnest(l.heads) AS head FROM {{ near_leaves() }}
) h WHERE {{ plugins.inside("h.head", "head") }}
{%- endmacro %}

{% macro near_images() -%}
SELECT count(*), {{ p.aggregated_keys("n.") }}, array_agg(n.bound)
FROM (
    SELECT {{ p.keys("i.") }}, {{ image_distance }}(i.image, image) AS bound FROM {{ ix.qualified("image") }} i
    WHERE i.id = ANY (ids) AND (i.image IS NULL OR {{ plugins.inside("i.image", "image") }})
    LIMIT budget + 1
) n
{%- endmacro %}

{# What the filter would cost, in rows refined, by one row from each of some leaves. A lone hit may be chance. #}
{% macro forecast() -%}
SELECT (SELECT f.rows FROM fmindex.fit f WHERE f.name = {{ ix.name }}) * (
    0.05 * count(*) FILTER (WHERE s.stage > 0) + 0.3 * greatest(count(*) FILTER (WHERE s.stage > 1) - 1, 0)
    + greatest(count(*) FILTER (WHERE s.stage > 2) - 1, 0)
) / greatest(count(*), 1) FROM (
    SELECT DISTINCT ON (l.id) CASE
        WHEN {{ image_distance }}(l.box, centre) > reach THEN 0
        WHEN NOT ({{ plugins.inside("l.heads[1]", "head") }}) THEN 1
        WHEN EXISTS (SELECT FROM {{ ix.qualified("image") }} i WHERE i.id = l.ids[1] AND NOT ({{ plugins.inside("i.image", "image") }})) THEN 2
        ELSE 3
    END AS stage
    FROM (SELECT min(l.id), max(l.id) FROM {{ ix.qualified("leaves") }} l) e (first, last), generate_series(1, 24) n,
    LATERAL (SELECT * FROM {{ ix.qualified("leaves") }} l WHERE l.id >= e.first + (e.last - e.first) * n / 25 ORDER BY l.id LIMIT 1) l
) s
{%- endmacro %}

{% macro start(name, arguments, results, purpose) %}
CREATE OR REPLACE FUNCTION {{ ix.qualified(name) }}(
    head fmindex.cube, image fmindex.cube, {{ arguments }}{{ plugins.piece_arguments("query " ~ plugins.metric_sql.query_type | default(""), "radius float8") }}, {{ results }}
)
STABLE STRICT LANGUAGE plpgsql {{ p.settings() }} SET enable_seqscan = off AS $body$
#variable_conflict use_variable
-- {{ purpose }}
-- cube gives the planner no selectivity, so enable_seqscan chooses the GiST index for it.
DECLARE
    centre fmindex.cube := fmindex.box_axes(head);
    size float8 := {{ image_distance }}(head, fmindex.zero());
    ids bigint[];
    serves boolean;
BEGIN
{% endmacro %}

{% macro functions() %}
{% if plugins.pieces_sql %}
{{ pieces.functions() }}
{% endif %}

{{ start(
    "filter",
    arguments="reach float8, budget bigint, explaining boolean",
    results="OUT leaves bigint, OUT heads bigint, OUT images bigint, " ~ p.typed_keys("OUT ", arrays=true) ~ ", OUT bounds float8[]",
    purpose="Gives the keys of all rows whose images are within reach, unless there are more than `budget` of them.",
) }}
    {% if plugins.pieces_sql %}
    SELECT * INTO serves, ids FROM {{ ix.qualified("listed") }}(query, radius, NULL, budget);
    IF serves THEN
        images := coalesce(cardinality(ids), budget + 1);
        IF images <= budget THEN
            SELECT {{ p.aggregated_keys("i.") }} INTO {{ p.keys() }} FROM {{ ix.qualified("image") }} i WHERE i.id = ANY (ids);
        END IF;
        RETURN;
    END IF;
    {% endif %}
    IF explaining THEN leaves := (SELECT count(*) FROM {{ near_leaves() }}); END IF;
    {% if metric.has_cheap_scan %}
    -- A forecast from a few rows shows whether a scan would be quicker.
    IF ({{ forecast() }}) > budget THEN
        images := budget + 1;
        RETURN;
    END IF;
    {% endif %}
    ids := ARRAY({{ near_heads() }} LIMIT 3 * budget + 1);
    heads := cardinality(ids);
    IF heads > 3 * budget THEN
        images := heads;
        RETURN;
    END IF;
    {{ near_images() }} INTO images, {{ p.keys() }}, bounds;
END $body$;

{{ start(
    "seeds",
    arguments="wanted bigint, budget bigint",
    results="OUT found_rows bigint, " ~ p.typed_keys("OUT ", arrays=true),
    purpose="Gives the keys of rows that are probably near. They only set a radius, so a poor guess costs only time.",
) }}
    {% if plugins.pieces_sql %}
    SELECT * INTO serves, ids FROM {{ ix.qualified("listed") }}(query, NULL, wanted, budget);
    {% endif %}
    ids := CASE WHEN serves THEN ids ELSE ARRAY(
        SELECT h.id FROM (
            SELECT unnest(n.ids) AS id, unnest(n.heads) AS head FROM (
                SELECT l.ids, l.heads FROM {{ ix.qualified("leaves") }} l
                ORDER BY {{ image_distance }}(l.box, centre) LIMIT wanted / 20 + {{ 30 if metric.is_custom else leaves_for_seeds }}
            ) n
        ) h ORDER BY {{ image_distance }}(h.head, head) LIMIT wanted + least(120 + 2 * wanted, 160 + wanted / 4)
    ) END;
    SELECT count(*), {{ p.aggregated_keys("n.") }} INTO found_rows, {{ p.keys() }} FROM (
        SELECT {{ p.keys("i.") }} FROM unnest(ids) WITH ORDINALITY h (id, place)
        JOIN {{ ix.qualified("image") }} i ON i.id = h.id
        ORDER BY CASE WHEN serves THEN 0 ELSE {{ image_distance }}(i.image, image) END, h.place LIMIT wanted
    ) n;
END $body$;
{% endmacro %}
