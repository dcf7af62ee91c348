// The source of a served page: it asks the server, which answers in SQL.

import { DATA, Refusal, TOKEN } from "runlens/shared.js";

const POLL_MS = 1000;
const PATIENCE_MS = 10000; // a dropped tunnel can leave a request hanging for minutes
const AGEING_MS = 30000; // logs grow, and runs come to look dead, with no change to the index
const address = (path, state) => `_/${path}?${new URLSearchParams({ ...state, token: TOKEN })}`;
const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));

// The server is out of reach, so nothing is wrong with the question itself.
class Lost extends Refusal {
  isLost = true;
}

// The version of the index that the page shows. It is forgotten when a question goes unanswered,
// so that the page is drawn again once the server is back.
let drawn = null;

async function ask(question, state, options) {
  const lose = () => {
    drawn = null;
    throw new Lost("The server does not answer. Is runlens serve still running?");
  };
  const response = await fetch(address(question, state), options).catch(lose);
  if (response.status === 403) throw new Lost("The server has a new token: open the URL that it printed.");
  if (!response.ok) throw new Refusal("The server failed on this; its terminal says why.");
  const answer = await response.json().catch(lose);
  if (answer.error) throw new Refusal(answer.error);
  return answer;
}

async function untilVisible() {
  while (document.hidden) {
    await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
  }
}

export const source = {
  ask: (question, state) => ask(question, state),

  can: (question) => DATA.questions.includes(question),

  csv: (state) => address("runs.csv", state),

  // Tells `say` the state of the index every second, however long a page takes to draw.
  async follow(redraw, say) {
    let [drawnAt, isDrawing] = [0, false];
    async function draw(version) {
      [drawn, drawnAt, isDrawing] = [version, Date.now(), true];
      await redraw().catch(reportError);
      // A slow question on a busy index takes at most a third of the server's time.
      await pause(Math.min(2 * (Date.now() - drawnAt), AGEING_MS));
      isDrawing = false;
    }

    for (;;) {
      try {
        const news = await ask("version", {}, { signal: AbortSignal.timeout(PATIENCE_MS), priority: "high" });
        say(news);
        if (!isDrawing && (news.version !== drawn || Date.now() - drawnAt > AGEING_MS)) draw(news.version);
      } catch (error) {
        say({ failure: error.message });
        drawn = null;
      }
      await pause(POLL_MS);
      await untilVisible();
    }
  },
};
