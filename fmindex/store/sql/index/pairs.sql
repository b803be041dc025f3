{# All pairs, for a metric that the server can compute. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% set metric_sql, image_distance = plugins.metric_sql, plugins.image_distance %}
{% set sides = p.typed_keys("left_") ~ ", " ~ p.typed_keys("right_") %}
{% set row_as_query = "(" ~ metric_sql.from_public("s.value") ~ ")::" ~ metric_sql.query_type ~ metric_sql.default_collation | default("") %}

{# A search from the row s. One that has no distance gives a report, and so no pairs. #}
{% macro search(among="") -%}
    {{ ix.qualified("search") }}(NULL, NULL, NULL, {{ row_as_query }}, $1, NULL, true, false{{ among }})
{%- endmacro %}

{% macro in_order(pairs) -%}
    SELECT * FROM ({{ pairs }}) j ({{ p.keys("left_") }}, {{ p.keys("right_") }}, d)
    ORDER BY d, {{ p.collated_keys("left_") }}, {{ p.collated_keys("right_") }}
{%- endmacro %}

{# The two rows' keys, the smaller first. #}
{% macro both_keys(a, b) -%}
    {% for first, second in [(a, b), (b, a)] %}{% for key in ix.keys -%}
    CASE WHEN {{ p.key_before(a, b) }} THEN {{ first }}{{ key.alias }} ELSE {{ second }}{{ key.alias }} END{{ ", " if not loop.last }}
    {%- endfor %}{{ ", " if loop.first }}{% endfor %}
{%- endmacro %}

{% macro keys_differ(a, b) %}({{ p.key_before(a, b) }} OR {{ p.key_before(b, a) }}){% endmacro %}

{% macro is_pending(prefix) %}EXISTS (SELECT FROM pending l WHERE {{ p.same_key("l.", prefix) }}){% endmacro %}

CREATE OR REPLACE FUNCTION {{ ix.qualified("near pairs") }}(radius float8) RETURNS TABLE ({{ sides }})
STABLE LANGUAGE plpgsql {{ p.settings() }} SET enable_seqscan = off AS $body$
#variable_conflict use_variable
-- Gives the keys of the rows that share pieces, or else of those whose images are within reach of each other.
DECLARE
    terms float8[] := (SELECT o.numbers FROM {{ ix.qualified("parameter") }} o WHERE o.name = 'terms');
    leaf record; centres fmindex.cubes; reach float8; lefts bigint[]; rights bigint[];
BEGIN
    {% if plugins.pieces_sql %}
    {% set listed %}{{ ix.qualified("listed") }}({{ row_as_query }}, radius, NULL, 1000000000000){% endset %}
    {% set imaged -%}
    (SELECT i.id, s.* FROM {{ ix.qualified("image") }} i JOIN {{ p.source() }} s ON {{ p.same_key("s.", "i.") }} WHERE s.value IS NOT NULL)
    {%- endset %}
    IF (SELECT bool_or(l.ids IS NOT NULL) FROM (SELECT * FROM {{ imaged }} s LIMIT 20) s, {{ listed }} l) THEN
        RETURN QUERY SELECT {{ both_keys("s.", "b.") }} FROM {{ imaged }} s, {{ listed }} l,
        LATERAL (SELECT unnest(coalesce(l.ids, ARRAY(SELECT i.id FROM {{ ix.qualified("image") }} i)))) n (id)
        JOIN {{ ix.qualified("image") }} b USING (id)
        WHERE n.id > s.id AND {{ keys_differ("s.", "b.") }};
        RETURN;
    END IF;
    {% endif %}
    FOR leaf IN SELECT l.box, l.ids, l.heads FROM {{ ix.qualified("leaves") }} l LOOP
        SELECT max({{ plugins.reach("radius", "h.head", plugins.length_of("h.head"), "terms") }}), array_agg({{ plugins.box_axes("h.head") }}) INTO reach, centres
        FROM (SELECT unnest(leaf.heads) AS head) h;
        -- Leaf against leaf, then row against leaf, and then head against head.
        SELECT array_agg(n.id), array_agg(n.other_id) INTO lefts, rights FROM (
            SELECT c.id, c.head, {{ plugins.length_of("c.head") }} AS size, unnest(c.ids) AS other_id, unnest(c.heads) AS other_head
            FROM (
                SELECT unnest(leaf.ids) AS id, unnest(leaf.heads) AS head, unnest(centres) AS centre, l.box, l.ids, l.heads
                FROM {{ ix.qualified("leaves") }} l
                WHERE fmindex.box_overlaps(l.box, leaf.box, reach) AND {{ plugins.box_distance }}(l.box, leaf.box) <= reach AND l.ids[1] >= leaf.ids[1]
            ) c WHERE {{ plugins.box_distance }}(c.box, c.centre) <= reach
        ) n WHERE {{ plugins.inside("n.other_head", "n.head") }} AND n.id < n.other_id;
        CONTINUE WHEN lefts IS NULL;
        RETURN QUERY SELECT {{ both_keys("a.", "b.") }} FROM unnest(lefts, rights) n (id, other_id)
        JOIN {{ ix.qualified("image") }} a USING (id) JOIN {{ ix.qualified("image") }} b ON b.id = n.other_id
        WHERE (a.image IS NULL OR {{ image_distance }}(a.image, b.image) <= reach) AND {{ keys_differ("a.", "b.") }};
    END LOOP;
END $body$;

{% set from_each_row %}
    SELECT {{ p.keys("s.") }}, {{ p.keys("n.") }}, n.distance FROM source s, {{ search() }} n
    WHERE n.report IS NULL AND {{ p.key_before("s.", "n.") }}
{% endset %}

{% set from_each_other_row %}
    SELECT {{ p.keys("n.") }}, {% for key in ix.keys %}s.{{ key.alias }}::{{ key.type }}, {% endfor %}n.distance
    FROM other s, {{ search() }} n WHERE n.report IS NULL
{% endset %}

{% set by_images %}
    -- Rows that have images are paired by those. A search from each pending row finds the rest.
    WITH pending AS MATERIALIZED (
        SELECT {% for key in ix.keys %}unnest(${{ loop.index + 1 }}){{ key.collate }} AS {{ key.alias }}{{ ", " if not loop.last }}{% endfor %}

    ), near AS (
        SELECT DISTINCT {{ p.collated_keys("c.left_") }}, {{ p.collated_keys("c.right_") }} FROM {{ ix.qualified("near pairs") }}($1) c
        WHERE NOT {{ is_pending("c.left_") }} AND NOT {{ is_pending("c.right_") }}
    )
    {% if plugins.prepared %}
    {% set among %}{% for key in ix.keys %}, g.among_{{ key.alias }}{{ key.default_collation }}{% endfor %}{% endset %}
    SELECT {{ p.collated_keys("s.") }}, {{ p.collated_keys("n.") }}, n.distance FROM (
        SELECT {{ p.keys("c.left_") }}, {{ p.aggregated_keys("c.right_") }} FROM near c GROUP BY {{ p.keys("c.left_") }}
    ) g ({{ p.keys() }}, {{ p.keys("among_") }}) JOIN source s ON {{ p.same_key("s.", "g.") }}, {{ search(among) }} n WHERE n.report IS NULL
    {% else %}
    SELECT * FROM (
        SELECT {{ p.keys("s.") }}, {{ p.keys("n.") }},
               {{ ix.qualified("distance") }}(n.value, {{ row_as_query }}, $1) AS d
        FROM near c JOIN source s ON {{ p.same_key("s.", "c.left_") }} JOIN source n ON {{ p.same_key("n.", "c.right_") }} OFFSET 0
    ) e WHERE e.d <= $1
    {% endif %}
    UNION ALL
    SELECT {{ both_keys("s.", "n.") }}, n.distance FROM (SELECT * FROM source s WHERE {{ is_pending("s.") }}) s, {{ search() }} n
    WHERE n.report IS NULL AND ({{ p.key_before("s.", "n.") }} OR NOT {{ is_pending("n.") }})
{% endset %}

CREATE OR REPLACE FUNCTION {{ ix.qualified("join") }}(radius float8, other text, {{ p.callers_path }}) RETURNS TABLE ({{ sides }}, distance float8)
STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
-- Gives all pairs within the radius, nearest first. The right row of each is of the index `other`, if that is given.
DECLARE
    asked record := {{ ix.qualified("prepare") }}(NULL, NULL, NULL, NULL, radius, NULL, true);
    problem text := coalesce(asked.problem, fmindex.why_unlike({{ ix.name }}, other));
BEGIN
    IF radius IS NULL THEN RETURN; END IF;
    IF problem IS NOT NULL THEN RAISE invalid_parameter_value USING MESSAGE = problem; END IF;
    {{ p.use_callers_path("asked.is_restricted OR other IS NOT NULL AND fmindex.is_restricted(other)") }}
    IF other IS NOT NULL THEN
        RETURN QUERY EXECUTE 'WITH other AS NOT MATERIALIZED (' || fmindex.source(other) || ') ' || $sql${{ in_order(from_each_other_row) }}$sql$
        USING asked.radius;
    ELSIF asked.scan_reason IS NOT NULL OR 2 * asked.pending >= asked.usable OR {{ plugins.mapping_sql.one_sided is defined }} THEN
        RETURN QUERY EXECUTE {{ p.over_source(in_order(from_each_row)) }} USING asked.radius;
    ELSE
        RETURN QUERY EXECUTE {{ p.over_source(in_order(by_images)) }} USING asked.radius, {{ p.keys("asked.") }};
    END IF;
END $body$;
