// The pictures in a run's folder, which only the server can show.

import { TOKEN } from "runlens/shared.js";

// The address of a picture that the question `pictures` listed.
export const pictureUrl = ({ url }) => `${url}&${new URLSearchParams({ token: TOKEN })}`;
