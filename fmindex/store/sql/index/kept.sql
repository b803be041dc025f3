{# A search of the rows that a caller's condition keeps, for a metric that the server can compute.

   A function cannot take a condition, so this is a plain statement, in which `kept` is the caller's: the
   columns value, k1, k2 and so on. It names no type or column, and so a model alone is enough to write it. #}
{% import "index/parts.sql" as p with context %}
{% import "index/refine.sql" as r with context %}
{% import "index/twins.sql" as twin with context %}

{# The rows that come after a match. Only those at about its distance need the exact one. #}
{% macro beyond(rows) -%}
(SELECT b.value, {{ p.keys("b.#") }} FROM (
    SELECT e.*, {{ r.estimate("e.value", r.widen("page.start")) }} AS estimate FROM {{ rows }} e OFFSET 0
) b WHERE CASE
    WHEN b.estimate > {{ r.widen("page.start") }} THEN true
    WHEN {{ r.widen("b.estimate") }} >= page.start
        THEN ({{ r.distance("b.value", "page.start") }}, {{ p.keys("b.#") }}) > (page.start, {{ p.keys(":after_#") }})
END)
{%- endmacro %}

{% macro search(for_nearest, paged, fetched) %}
{# A key that repeats must not count its rows twice. #}
{% set seeds %}(
    SELECT s.* FROM (
        SELECT {{ p.keys("c.#") }}, min(c.place) AS place FROM {{ ix.qualified("seeds") }}(probe.head, probe.image, t.wanted, asked.budget{{ twin.listing("asked.query") }}) n,
        unnest({{ p.keys("n.#") }}) WITH ORDINALITY c ({{ p.keys() }}, place) GROUP BY {{ p.keys("c.#") }}
    ) c JOIN kept s USING ({{ p.keys() }}) ORDER BY c.place OFFSET 0
){% endset %}
{% set rows %}(
    SELECT * FROM few WHERE narrow
    UNION ALL
    SELECT * FROM kept WHERE NOT scans AND ({{ p.keys() }}) IN (SELECT * FROM unnest({{ p.keys("near.# || asked.#") }}))
    UNION ALL
    SELECT * FROM {{ p.first("kept", "CASE WHEN NOT scans OR narrow OR asked.problem IS NOT NULL THEN 0 END") }} e
){% endset %}
SELECT found.*
FROM {{ ix.qualified("prepare") }}(:metric, {{ p.sent(":expected", "jsonb") }}, CAST(:query AS text), NULL, :radius, :k, true) asked,
LATERAL (
    {# Read only as far as it is needed. Its own LIMIT is one that the planner can weigh a B-tree against. #}
    WITH few AS MATERIALIZED (SELECT * FROM kept LIMIT {{ p.most_few + 1 }})
    SELECT found.* FROM
    {% if paged %}
    (SELECT least(CAST(:after AS float8), 1e160) AS start) page,
    {% endif %}
    (SELECT (count(*) <= asked.few) IS TRUE AS narrow FROM (SELECT FROM few LIMIT coalesce(asked.few + 1, 0)) f) counted,
    {{ ix.qualified("probe") }}(CASE WHEN asked.reason IS NULL AND NOT narrow THEN asked.query END) probe,
    LATERAL (
        {% if for_nearest %}
        {# Any k kept rows bound the k-th distance. If they are not among the nearest few of all, a scan is quicker. #}
        WITH RECURSIVE tries (wanted, kth) AS (
            SELECT 60 + 12 * asked.k, NULL::float8 WHERE probe.head IS NOT NULL AND asked.k > 0
            UNION ALL
            SELECT 4 * t.wanted, {{ r.kth(
                "(SELECT * FROM " ~ (beyond(seeds) if paged else seeds) ~ " e LIMIT 2 * asked.k + 6)", "asked.radius", "asked.k"
            ) }}
            FROM tries t WHERE t.kth IS NULL AND t.wanted <= 60 + 12 * asked.k + asked.usable / 40
        )
        SELECT least(asked.radius, min(t.kth)) AS radius, asked.k, min(t.kth) IS NOT NULL AS bounded FROM tries t
        {% else %}
        SELECT asked.radius, asked.k, true AS bounded
        {% endif %}
    ) limits,
    {{ ix.qualified("filter") }}(
        CASE WHEN bounded THEN probe.head END, probe.image, {{ r.reach("limits.radius") }}, asked.budget, :explaining
        {{ twin.listing("asked.query", "limits.radius") }}
    ) near,
    LATERAL (
        SELECT found.* FROM (
            SELECT limits.radius, limits.k, {{ r.widen("limits.radius") }} AS most, (near.images <= asked.budget) IS NOT TRUE AS scans
        ) chosen,
        LATERAL (
            ({{ (r.nearest if for_nearest else r.within)(beyond(rows) if paged else rows) }})
            UNION ALL
            SELECT {{ p.keys("NULL") }}, NULL, jsonb_strip_nulls(jsonb_build_object(
                'problem', asked.problem, 'leaves', near.leaves, 'heads', near.heads, 'images', near.images,
                'pending', asked.pending, 'reason', coalesce(asked.reason, CASE
                    WHEN narrow THEN 'the condition keeps few rows'
                    WHEN scans THEN 'the filter would leave too many rows'
                END)
            )) WHERE asked.problem IS NOT NULL OR :explaining
        ) found
    ) found
) found ({{ p.keys() }}, distance, report){{ " LIMIT " ~ (limits.MATCHES + 2) if fetched }}
{% endmacro %}
