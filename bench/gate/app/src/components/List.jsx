export function List({ items, children }) {
  if (!items) return <p>Loading…</p>;
  if (items.length === 0) return <p>Nothing here yet</p>;
  return (
    <ul>
      {items.map((item) => (
        <li key={item.id}>
          <h2>{item.name}</h2>
          {children(item)}
        </li>
      ))}
    </ul>
  );
}
