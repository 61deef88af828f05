/** What is known of the whole array: its statistics, its scale, and buttons that go to its odd elements. */

import type { ArrayBody } from "../../src/protocol.js";
import { counted, create, element } from "../page.js";
import { differenceRamp, evenRamp, INFINITY_COLOUR, NAN_COLOUR, type Ramp, rampKey, swatch } from "../ramp.js";
import { indexText, shortText } from "./numbers.js";

export function rampOf({ statistics, differences }: ArrayBody): Ramp {
  const [low, high] = [statistics?.minimum ?? 0, statistics?.maximum ?? 0];
  return differences ? differenceRamp(Math.max(-low, high)) : evenRamp(low, high);
}

export function drawSummary(array: ArrayBody, ramp: Ramp, goTo: (index: number[]) => void): void {
  const { statistics, differences } = array;
  element("statistics").textContent = describe(array);

  const key = statistics?.minimum === undefined ? [] : rampKey(ramp, shortText(ramp.low), shortText(ramp.high));
  if (statistics?.nanCount) key.push(swatch(NAN_COLOUR), create("span", "", counted(statistics.nanCount, "NaN")));
  if (statistics?.infinityCount) key.push(swatch(INFINITY_COLOUR), create("span", "", `${statistics.infinityCount.toLocaleString("en")} infinite`));
  element("ramp").replaceChildren(...key);

  const places = {
    "first NaN": statistics?.firstNan,
    "first infinity": statistics?.firstInfinity,
    "first difference": differences?.first,
    "worst difference": differences?.worst,
  };
  element("actions").replaceChildren();
  for (const [name, index] of Object.entries(places)) {
    if (!index) continue;
    const button = create("button", element("actions").children.length ? "" : "main", `Go to the ${name}, ${indexText(index)}`);
    button.addEventListener("click", () => goTo(index));
    element("actions").append(button);
  }
}

function describe({ type, shape, statistics, differences }: ArrayBody): string {
  const sentences = [differences ? describeDifferences(differences) : `${type}, ${shape.join(" × ")}.`];
  if (statistics?.minimum !== undefined && differences?.count !== 0) {
    const [minimum, maximum, mean] = [statistics.minimum, statistics.maximum ?? 0, statistics.mean ?? 0].map(shortText);
    sentences.push(`Min ${minimum}, max ${maximum}, mean ${mean}.`);
  }
  if (statistics?.unreadable) sentences.push(`That covers only the first ${counted(statistics.count, "element")}. ${statistics.unreadable}`);
  return sentences.join(" ");
}

function describeDifferences({ count, compared, tolerance, bounds }: NonNullable<ArrayBody["differences"]>): string {
  const all = counted(compared, "element");
  const beyond = tolerance ? ` by more than ${tolerance}` : "";
  if (!count) return `None of ${all} differs${beyond}.`;
  const where = bounds.map(([low, high]) => (low === high ? `[${low}]` : `[${low}..${high}]`)).join("");
  return `${count.toLocaleString("en")} of ${all} ${count === 1 ? "differs" : "differ"}${beyond}, within ${where}.`;
}
