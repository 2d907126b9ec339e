import dns from "node:dns/promises";
import { BlockList, isIPv6, type LookupFunction } from "node:net";
import { networkInterfaces } from "node:os";
import { isAddress, withoutBrackets } from "./allow.ts";

/** This network, private use, carriers' NAT, loopback, link-local with the clouds' metadata, and what is not unicast. */
const PRIVATE_V4 =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 224.0.0.0/3";
/** Loopback and its neighbours, local NAT64, 6to4, and from unique-local to multicast. */
const PRIVATE_V6 = "::/96 64:ff9b:1::/48 2002::/16 fc00::/6";
/** Azure's host agent, at an address that looks public. */
const AZURE = "168.63.129.16/32";

let ranges: BlockList | undefined;

/** Whether the address leads to this machine or its own network, in whatever notation. */
export function isPrivate(address: string): boolean {
  ranges ??= privateRanges();
  const own = new BlockList();
  for (const face of Object.values(networkInterfaces()).flatMap((faces) => faces ?? []))
    own.addAddress(face.address, familyOf(face.address));
  return [ranges, own].some((list) => list.check(address, familyOf(address)));
}

/** Names under `localhost` are loopback by definition, though not every resolver knows. */
export async function addressesOf(host: string): Promise<string[]> {
  if (isAddress(host)) return [withoutBrackets(host)];
  if (/(^|\.)localhost$/.test(host)) return ["127.0.0.1", "::1"];
  return (await dns.lookup(host, { all: true })).map(({ address }) => address);
}

/** Answers with addresses that have been looked at, since a second look-up could give others. */
export function pinnedTo(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIPv6(address) ? 6 : 4 }));
  return (_, options, answer) =>
    setImmediate(() => (options.all ? answer(null, all) : answer(null, all[0]?.address ?? "", all[0]?.family)));
}

function privateRanges(): BlockList {
  const list = new BlockList();
  for (const range of [PRIVATE_V4, PRIVATE_V6, AZURE].join(" ").split(" ")) {
    const [start = "", bits] = range.split("/");
    list.addSubnet(start, Number(bits), familyOf(start));
    // A NAT64 gateway leads to the IPv4 address at the end.
    if (!isIPv6(start)) list.addSubnet(`64:ff9b::${start}`, 96 + Number(bits), "ipv6");
  }
  return list;
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIPv6(address) ? "ipv6" : "ipv4";
}
