// Until app.py has run once, Streamlit looks for pages only directly under pages/. So a fresh
// server answers a link to any of ours with "Page not found", and then shows that very page.
for (const delay of [0, 300, 1500])
  setTimeout(() => {
    const notice = document.querySelector("[role=dialog]");
    if (notice?.textContent.includes("Page not found")) notice.querySelector("button").click();
  }, delay);
