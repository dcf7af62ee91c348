// What a report holds of its runs. A run is known by its place: 0 is the newest.

import { unzipped } from "runlens/base64.js";
import { DATA } from "runlens/shared.js";

export const unpack = (base64) => new Response(unzipped(base64)).json();

export const REPORT = DATA.report;
export const HELD = await unpack(REPORT.held);
export const IDS = HELD.ids;
export const EVERY_RUN = IDS.map((_, run) => run);
export const PLACES = new Map(IDS.map((id, run) => [id, run]));

// The places of those of the ids that the report holds.
export const placesOf = (ids) => ids.map((id) => PLACES.get(Number(id))).filter((run) => run !== undefined);
