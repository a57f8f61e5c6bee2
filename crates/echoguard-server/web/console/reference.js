// The API's reference, drawn from its OpenAPI document.

import { said, table } from "../shared/dashboard.js";
import { element, part, request } from "../shared/dom.js";

/**
 * @typedef {{$ref?: string, description?: string,
 *   required?: string[], properties?: Record<string, Schema>}} Schema
 * @typedef {{description?: string, content?: Record<string, {schema: Schema}>}} Body
 * @typedef {{summary: string, description?: string,
 *   requestBody?: Body, responses: Record<string, Body>}} Operation
 * @typedef {{paths: Record<string, Record<string, Operation>>,
 *   components: {schemas: Record<string, Schema>}}} OpenApi
 */

/** @returns {Promise<void>} */
export async function showReference() {
  const /** @type {OpenApi} */ api = (await request("/openapi.json")).body;

  /** @type {(heading: string, body?: Body) => HTMLElement[]} */
  const describe = (heading, body) => {
    if (!body) return [];
    const name = body.content?.["application/json"]?.schema.$ref?.split("/").at(-1) ?? "";
    const { properties = {}, required = [] } = api.components.schemas[name] ?? {};
    const rows = Object.entries(properties).map(([field, schema]) => [
      element("code", {}, field),
      required.includes(field) ? "always" : "optional",
      said(schema.description ?? ""),
    ]);
    return [
      element("h3", {}, heading),
      ...(rows.length ? [table(["Field", "Present", "Meaning"], rows, "")] : []),
    ];
  };

  for (const [path, operations] of Object.entries(api.paths ?? {})) {
    for (const [method, operation] of Object.entries(operations)) {
      const replies = Object.entries(operation.responses).filter(
        ([status]) => status !== "default",
      );
      part("reference").append(
        element(
          "details",
          {},
          element(
            "summary",
            {},
            element("code", {}, `${method.toUpperCase()} ${path}`),
            element("span", { class: "quiet" }, ` ${operation.summary}`),
          ),
          element("p", {}, operation.description ?? ""),
          ...describe("Request", operation.requestBody),
          ...replies.flatMap(([status, reply]) =>
            describe(`${status}: ${reply.description}`, reply),
          ),
        ),
      );
    }
  }
}
