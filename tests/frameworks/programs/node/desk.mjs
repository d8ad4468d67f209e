// What the three libraries' programs share: the tools' work, and what the model is told.
import { appendFileSync } from "node:fs";

export class OutOfStock extends Error {
  constructor(order) {
    super(`order ${order} is sold out`);
    this.order = order;
  }
}

export const instructions = process.env.INSTRUCTIONS ?? "You work at a desk.";
export const question = "Weather in Lima and Oslo? Then ask billing about order 7.";

export async function weather({ city }, context) {
  appendFileSync("effects", `${city}\n`);
  await new Promise((go) => setTimeout(go, city === "Lima" ? 60 : 5));
  context.cities.push(city);
  return { city, sky: "sunny", since: new Date(0) };
}

export function stock({ order }) {
  appendFileSync("effects", "stock\n");
  throw new OutOfStock(order);
}

export function refund({ order }) {
  appendFileSync("effects", "refund\n");
  return `refunded ${order}`;
}

export function excuse(error) {
  return error instanceof OutOfStock ? `no stock for ${error.order}` : "something else";
}
