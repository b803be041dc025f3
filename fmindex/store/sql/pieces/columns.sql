{# Bit columns, which count the members that a query shares with each row of a block, for all its rows at once.

   A member is a number that stands for something in a value, such as a letter. A block is a run of one segment's images.
   For each member that occurs in a block, "piece" has a column of bits, in which bit n is for the image first_id + n.

   A metric that has columns gives `members` and `column_source` in its pieces/NAME.sql, and the twin of `members` in
   store/indexing/columns.py. shared/columns.sql has the arithmetic. #}

{# Two columns fill a page. No block spans a multiple of this, so an id leads to its block. #}
{% set block_rows = 32000 %}

{% macro add_to_table() %}
ALTER TABLE {{ ix.qualified("piece") }} ADD member int, ADD first_id bigint, ADD bits varbit;
ALTER TABLE {{ ix.qualified("piece") }} ALTER bits SET STORAGE PLAIN, ALTER bits SET STATISTICS 0, ALTER member SET STATISTICS 0;
CREATE INDEX {{ ix.local("piece member") }} ON {{ ix.qualified("piece") }} (member, first_id) WHERE member IS NOT NULL;
{% endmacro %}

{# The columns of an array of members in one block. OFFSET 0 makes it one look-up for each member. #}
{% macro of_members(members, first_id) -%}
ARRAY(
    SELECT c.bits FROM unnest({{ members }}) m (member), LATERAL (
        SELECT l.bits FROM {{ ix.qualified("piece") }} l WHERE l.member = m.member AND l.first_id = {{ first_id }} OFFSET 0
    ) c
)
{%- endmacro %}

{# Whether the column `l` has a bit for this image. The equality lets a join hash. #}
{% macro covers(id) -%}
    l.first_id / {{ block_rows }} = {{ id }} / {{ block_rows }} AND {{ id }} - l.first_id BETWEEN 0 AND length(l.bits) - 1
{%- endmacro %}

{# Whether an image's bit is set in the column of a member. The CASE keeps get_bit inside the column. #}
{% macro has_bit(id, member) -%}
EXISTS (
    SELECT FROM {{ ix.qualified("piece") }} l WHERE l.member = {{ member }} AND l.first_id / {{ block_rows }} = {{ id }} / {{ block_rows }}
    AND CASE WHEN {{ covers(id) }} THEN get_bit(l.bits, ({{ id }} - l.first_id)::int) = 1 END
)
{%- endmacro %}

{# Queries for a WITH in which `gone` has the id of each image that is purged. A column with no bit left goes too. #}
{% macro purge() %}
gone_bits AS MATERIALIZED (
    SELECT l.first_id, bit_or(set_bit(l.bits, (g.id - l.first_id)::int, 1)) AS bits FROM (
        SELECT b.first_id, repeat('0', b.width)::varbit AS bits FROM (
            SELECT DISTINCT l.first_id, length(l.bits) AS width FROM {{ ix.qualified("piece") }} l
            WHERE l.member IS NOT NULL AND l.first_id / {{ block_rows }} IN (SELECT g.id / {{ block_rows }} FROM gone g)
        ) b OFFSET 0
    ) l JOIN gone g ON {{ covers("g.id") }} GROUP BY l.first_id
), touched_columns AS MATERIALIZED (
    -- Only the columns of one block have the same length, so the CASE keeps the planner from testing bits first.
    SELECT l.ctid AS place, l.bits & (~g.bits) AS bits FROM {{ ix.qualified("piece") }} l JOIN gone_bits g USING (first_id)
    WHERE l.member IS NOT NULL AND CASE WHEN l.first_id = g.first_id THEN bit_count(l.bits & g.bits) > 0 END
), emptied_columns AS (
    DELETE FROM {{ ix.qualified("piece") }} l USING touched_columns t WHERE l.ctid = t.place AND bit_count(t.bits) = 0
), thinned_columns AS (
    UPDATE {{ ix.qualified("piece") }} l SET bits = t.bits FROM touched_columns t WHERE l.ctid = t.place AND bit_count(t.bits) > 0
)
{% endmacro %}
