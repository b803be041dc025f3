{# Sets, whose pieces are their members and whose word is their size. Bits have no pieces. #}

{% macro hashes(members) -%}
    SELECT hashtextextended(m.member, 0) FROM (SELECT DISTINCT unnest({{ members }}) COLLATE "C") m (member)
{%- endmacro %}

{% macro pieces(value) -%}
{% if ix.value.is_array == "true" %}
SELECT h.piece, count(*) OVER () FROM ({{ hashes("fmindex.members(" ~ value ~ ")") }}) h (piece)
{% else %}
SELECT int8 '0', int8 '0' WHERE false
{% endif %}
{%- endmacro %}

{% macro declare() %}
    members int8[]; size int; skipped int; totals bigint[];
{% endmacro %}

{# The commonest members are skipped, and taken to be in every row. #}
{% macro bounded() -%}
    SELECT c.id, (size + c.own - 2 * c.shared) / float8(size + c.own - c.shared) AS bound FROM (
        SELECT u.id, u.own, least(count(*) + skipped, u.own, size) AS shared FROM (
            SELECT unnest(l.ids) AS id, unnest(l.words) AS own
            FROM unnest(members[1:size - skipped]) m (piece) JOIN {{ ix.qualified("piece") }} l USING (piece)
        ) u WHERE u.own BETWEEN size * (1 - radius) - 1e-6 AND size / (1 - radius) + 1e-6 GROUP BY u.id, u.own
    ) c
{%- endmacro %}

{% macro list() %}
    serves := {{ ix.value.is_array }};
    IF NOT serves OR (radius > 1 - 1e-9 AND wanted IS NULL) THEN RETURN; END IF;
    SELECT array_agg(r.piece), array_agg(r.total), count(*) INTO members, totals, size FROM (
        SELECT h.piece, sum(n.entries) OVER (ORDER BY n.entries ROWS UNBOUNDED PRECEDING) AS total
        FROM ({{ hashes("query") }}) h (piece),
        LATERAL (SELECT coalesce(sum(l.entries), 0) AS entries FROM {{ ix.qualified("piece") }} l WHERE l.piece = h.piece) n
    ) r;
    IF size = 0 THEN
        serves := false;
    ELSIF wanted IS NULL THEN
        -- A match shares at least size * (1 - radius) members. Skip at most half of those, and only if they hold most entries.
        skipped := least(floor(size * (1 - radius) / 2), (SELECT count(*) FROM unnest(totals) t WHERE t > greatest(2000, totals[size] / 8)));
        ids := ARRAY(SELECT b.id FROM ({{ bounded() }}) b WHERE b.bound <= radius + 1e-12);
    ELSE
        radius := 0.999;
        skipped := least(size / 2, (SELECT count(*) FROM unnest(totals) t WHERE t > 2000 + 50 * wanted));
        ids := ARRAY(SELECT b.id FROM ({{ bounded() }}) b ORDER BY b.bound LIMIT wanted);
    END IF;
{% endmacro %}
