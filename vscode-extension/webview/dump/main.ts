import { element, post } from "../page.js";

const button = element("debug");
button.addEventListener("click", () => post("debug"));
button.hidden = false; // Until now, a click would have been lost.
button.focus();
