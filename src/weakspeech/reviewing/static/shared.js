// What every part of the page needs.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Fetch from the server. A failure throws an error whose message is for the rater. */
export async function request(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server has stopped. Run the same command again, and open the new address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
