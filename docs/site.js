// The search library reads - + : ^ and ~ as operators, and never answers a query that misuses one, such as `--by`.
addEventListener("DOMContentLoaded", () => {
  const send = searchWorker.postMessage.bind(searchWorker);
  searchWorker.postMessage = (message) => send(message.query ? { query: message.query.replace(/\W+/g, " ") } : message);
});
