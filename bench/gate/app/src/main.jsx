import { createRoot } from "react-dom/client";
import "./style.css";

const pages = Object.values(import.meta.glob("./pages/*.jsx", { eager: true }));
const Page = pages.find(({ path }) => path === location.pathname)?.default ?? (() => <h1>Choose a page</h1>);

createRoot(document.getElementById("root")).render(
  <>
    <nav>
      {pages.map(({ path, title }) => (
        <a key={path} href={path}>
          {title}
        </a>
      ))}
    </nav>
    <main>
      <Page />
    </main>
  </>,
);
