-- A message as a receiver takes it. A delete that rolled back leaves xmax set, which is the only
-- trace of a receiver that crashed.
create or replace view soda.taken as
select m.*, not m.xmax = '0'::xid as interrupted
from soda.message m;
