//! The roster alone, under every order of messages, faults and timeouts.
//!
//! A machine is a roster with the least of a session around it. Each has written one last byte of
//! log, which only the next machine holds. Links are queues, and a scenario's faults may strike at
//! any moment, in any order. The search checks in every state that cuts agree and that two sides
//! never both play on, and wherever nothing more can happen that nobody is left waiting.
//!
//! With four machines that all talk there are too many orders. There the search follows one fair
//! order, and every other that departs from it at most a few times.

mod machine;

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ids::{PeerId, Peers, SmallId, peer};
use machine::{Input, Machine, Post};

const MOST: usize = 4;
/// Waits of just over the roster's patience. More than this many is for ever.
const MOST_WAITS: u8 = 8;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Crash(u8),
    Leave(u8),
    Kick(u8),
    /// Nothing passes from the first set to the second.
    Mute(u16, u16),
    /// Nothing passes between these and the rest.
    Split(u16),
    /// Once any link is down, all come back.
    Heal,
}

struct Scenario {
    peers: u8,
    /// Every game has finished the match, so the roster closes it and starts the next.
    finished: bool,
    /// How often an order may depart from the fair one.
    detours: Option<u8>,
    faults: &'static [Fault],
}

/// Gives equal values one small number.
struct Interner<T> {
    values: Vec<T>,
    numbers: HashMap<u64, u32>,
}

fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<T: Hash> Interner<T> {
    fn new() -> Self {
        Self { values: Vec::new(), numbers: HashMap::new() }
    }

    fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(hash_of(&value)).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }
}

#[derive(Clone, Copy, Hash)]
struct World {
    machines: [u32; MOST],
    /// By sender, then receiver.
    queues: [[u32; MOST]; MOST],
    /// For each receiver, the senders whose links to it are down.
    unheard: [Peers; MOST],
    /// A bit for each of the scenario's faults that has struck.
    struck: u8,
    waits: u8,
    detours_left: Option<u8>,
}

/// What a machine is given: a post by its number, or anything else.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    Post(PeerId, u32),
    Other(Input),
}

/// The machine afterwards, and what it sends to whom.
type Effect = (u32, Vec<(PeerId, u32)>);

struct Search {
    scenario: Scenario,
    machines: Interner<Machine>,
    posts: Interner<Post>,
    queues: Interner<Vec<u32>>,
    /// A machine's steps repeat all over the search, so each is worked out once.
    steps: HashMap<(u32, Cause), Effect>,
    /// Each set of machines that plays on in some end.
    outcomes: HashSet<Peers>,
}

impl Search {
    fn everyone(&self) -> Peers {
        Peers::first(self.scenario.peers.into())
    }

    fn machine(&self, world: &World, id: PeerId) -> &Machine {
        &self.machines.values[world.machines[id.index()] as usize]
    }

    fn queue(&self, world: &World, from: PeerId, to: PeerId) -> &[u32] {
        &self.queues.values[world.queues[from.index()][to.index()] as usize]
    }

    fn pairs(&self) -> impl Iterator<Item = (PeerId, PeerId)> + use<> {
        let all = self.everyone();
        all.iter().flat_map(move |a| all.iter().filter(move |b| *b != a).map(move |b| (a, b)))
    }

    fn apply(&mut self, mut world: World, id: PeerId, cause: Cause) -> World {
        let before = world.machines[id.index()];
        if !self.steps.contains_key(&(before, cause)) {
            let mut machine = self.machine(&world, id).clone();
            let sent = match cause {
                Cause::Post(from, post) => machine.receive(from, &self.posts.values[post as usize]),
                Cause::Other(input) => machine.handle(input),
            };
            let sent = sent.into_iter().map(|(to, post)| (to, self.posts.number(post))).collect();
            self.steps.insert((before, cause), (self.machines.number(machine), sent));
        }
        let (after, sent) = self.steps[&(before, cause)].clone();
        world.machines[id.index()] = after;
        for other in self.everyone().iter().filter(|other| *other != id) {
            let new = sent.iter().filter(|(to, _)| *to == other).map(|(_, post)| *post);
            self.extend_queue(&mut world, id, other, new);
            self.extend_queue(&mut world, other, id, std::iter::empty());
        }
        world
    }

    /// Posts that their receiver would ignore are dropped at once, which spares many states.
    fn extend_queue(
        &mut self,
        world: &mut World,
        from: PeerId,
        to: PeerId,
        new: impl Iterator<Item = u32>,
    ) {
        let (old, receiver) = (self.queue(world, from, to), self.machine(world, to));
        let is_heeded = |post: &u32| receiver.heeds(from, &self.posts.values[*post as usize]);
        let queue: Vec<u32> = old.iter().copied().chain(new).filter(is_heeded).collect();
        if queue != old {
            world.queues[from.index()][to.index()] = self.queues.number(queue);
        }
    }

    fn strike(&mut self, mut world: World, fault: Fault) -> Option<World> {
        let mut mute = |from: u16, to: u16| {
            Peers::from_bits(to).iter().take_while(|to| to.index() < MOST).for_each(|to| {
                world.unheard[to.index()] |= Peers::from_bits(from);
            });
        };
        match fault {
            Fault::Crash(id) => {
                return Some(self.apply(world, peer(id), Cause::Other(Input::Crash)));
            }
            Fault::Leave(id) => {
                return Some(self.apply(world, peer(id), Cause::Other(Input::Leave)));
            }
            Fault::Kick(id) => {
                return Some(self.apply(world, peer(0), Cause::Other(Input::Kick(peer(id)))));
            }
            Fault::Mute(from, to) => mute(from, to),
            Fault::Split(side) => {
                mute(side, !side);
                mute(!side, side);
            }
            Fault::Heal if world.unheard == [Peers::NONE; MOST] => return None,
            Fault::Heal => world.unheard = [Peers::NONE; MOST],
        }
        Some(world)
    }

    /// What must happen sooner or later, and what only may.
    fn successors(&mut self, world: &World) -> [Vec<World>; 2] {
        let (mut must, mut may) = (Vec::new(), Vec::new());
        for (from, to) in self.pairs() {
            let (sender, receiver) = (self.machine(world, from), self.machine(world, to));
            let is_up = !world.unheard[to.index()].contains(from);
            let is_heard = is_up && sender.talks_to(to);
            let timeout = receiver.timeout_for(from, is_heard);
            let salvage = is_heard.then(|| sender.salvage_for(receiver)).flatten();
            for input in timeout.into_iter().chain(salvage) {
                must.push(self.apply(*world, to, Cause::Other(input)));
            }
            if let Some((post, rest)) = self.queue(world, from, to).split_first().filter(|_| is_up)
            {
                let (post, rest, mut next) = (*post, rest.to_vec(), *world);
                next.queues[from.index()][to.index()] = self.queues.number(rest);
                // Last words may be lost, since nobody resends them for long.
                let list = if is_heard { &mut must } else { &mut may };
                list.push(self.apply(next, to, Cause::Post(from, post)));
            }
        }
        for (bit, fault) in self.scenario.faults.iter().enumerate() {
            if world.struck >> bit & 1 == 0 {
                may.extend(
                    self.strike(World { struck: world.struck | 1 << bit, ..*world }, *fault),
                );
            }
        }
        [must, may]
    }

    fn check_safety(&self, world: &World) {
        for (a, b) in self.pairs() {
            self.machine(world, a).assert_agrees_with(self.machine(world, b));
        }
    }

    /// Nothing but time can move this world on. Returns it after a wait, unless all is settled.
    fn check_liveness(&mut self, world: &World) -> Option<World> {
        let up: Peers =
            self.everyone().iter().filter(|id| self.machine(world, *id).is_up()).collect();
        if up.iter().all(|id| self.machine(world, id).plays_with(up, self.scenario.finished)) {
            if world.struck.count_ones() as usize == self.scenario.faults.len() {
                self.outcomes.insert(up);
            }
            return None;
        }
        let story =
            || up.iter().map(|id| format!("{:?}\n", self.machine(world, id))).collect::<String>();
        assert!(world.waits < MOST_WAITS, "they wait for ever:\n{}", story());
        let world = World { waits: world.waits + 1, ..*world };
        Some(up.iter().fold(world, |world, id| self.apply(world, id, Cause::Other(Input::Wait))))
    }

    fn run(&mut self) {
        let empty = self.queues.number(Vec::new());
        let mut start = World {
            machines: [0; _],
            queues: [[empty; _]; _],
            unheard: [Peers::NONE; _],
            struck: 0,
            waits: 0,
            detours_left: self.scenario.detours,
        };
        for (at, machine) in Machine::in_a_match(self.scenario.peers).into_iter().enumerate() {
            start.machines[at] = self.machines.number(machine);
        }
        for id in self.everyone().iter().filter(|_| self.scenario.finished).collect::<Vec<_>>() {
            start = self.apply(start, id, Cause::Other(Input::Finish));
        }
        let (mut seen, mut stack) = (HashSet::from([hash_of(&start)]), vec![start]);
        while let Some(world) = stack.pop() {
            self.check_safety(&world);
            let [must, may] = self.successors(&world);
            let waited = if must.is_empty() { self.check_liveness(&world) } else { None };
            let detour = |next: World| match world.detours_left {
                None => Some(next),
                Some(left) => Some(World { detours_left: Some(left.checked_sub(1)?), ..next }),
            };
            let mut must = must.into_iter();
            let next =
                must.next().into_iter().chain(must.filter_map(detour)).chain(may).chain(waited);
            stack.extend(next.filter(|world| seen.insert(hash_of(world))));
        }
        println!("{} states for {:?}", seen.len(), self.scenario.faults);
    }
}

impl Scenario {
    fn every_order(peers: u8, faults: &'static [Fault]) -> Self {
        Self { peers, finished: false, detours: None, faults }
    }

    fn few_detours(detours: u8, faults: &'static [Fault]) -> Self {
        Self { detours: Some(detours), ..Self::every_order(4, faults) }
    }

    fn at_the_finish(self) -> Self {
        Self { finished: true, ..self }
    }

    /// Searches, and checks every set of machines that can be left once all faults have struck.
    #[track_caller]
    fn leaves(self, expected: &[u16]) {
        // Emulators would take minutes, and the roster does not depend on the platform.
        if std::env::var_os("FRAMELOCK_EMULATED").is_some()
            && self.faults.len() + usize::from(self.peers) > 4
        {
            return;
        }
        let mut search = Search {
            scenario: self,
            machines: Interner::new(),
            posts: Interner::new(),
            queues: Interner::new(),
            steps: HashMap::new(),
            outcomes: HashSet::new(),
        };
        search.run();
        let mut outcomes: Vec<_> = search.outcomes.iter().map(|peers| peers.bits()).collect();
        outcomes.sort();
        assert_eq!(outcomes, expected);
    }
}

use Fault::*;

#[test]
fn the_others_always_survive_the_loss_of_one() {
    Scenario::every_order(3, &[Crash(0)]).leaves(&[0b110]);
    Scenario::every_order(3, &[Leave(0)]).leaves(&[0b110]);
    Scenario::every_order(3, &[Kick(2)]).leaves(&[0b011]);
    Scenario::every_order(4, &[Crash(0)]).leaves(&[0b1110]);
    Scenario::every_order(4, &[Crash(2)]).leaves(&[0b1011]);
    Scenario::few_detours(4, &[Leave(0)]).leaves(&[0b1110]);
    Scenario::few_detours(4, &[Kick(3)]).leaves(&[0b0111]);
}

#[test]
fn a_second_loss_at_any_point_of_the_vote_leaves_a_majority_or_nobody() {
    Scenario::every_order(3, &[Crash(0), Leave(2)]).leaves(&[0]);
    Scenario::every_order(4, &[Crash(3), Crash(0)]).leaves(&[0, 0b0110]);
    Scenario::every_order(4, &[Crash(3), Leave(0)]).leaves(&[0, 0b0110]);
    Scenario::few_detours(2, &[Kick(3), Crash(0)]).leaves(&[0, 0b0110, 0b1110]);
}

#[test]
fn only_a_majority_outlives_a_split() {
    Scenario::every_order(3, &[Split(0b001)]).leaves(&[0b110]);
    Scenario::every_order(4, &[Split(0b0001)]).leaves(&[0b1110]);
    Scenario::every_order(4, &[Split(0b0011)]).leaves(&[0]);
    Scenario::few_detours(2, &[Split(0b0011), Leave(3)]).leaves(&[0, 0b0011]);
    Scenario::few_detours(1, &[Split(0b0101), Leave(3), Leave(2)]).leaves(&[0]);
}

#[test]
fn a_split_may_heal_at_any_point() {
    Scenario::every_order(3, &[Split(0b001), Heal]).leaves(&[0b110, 0b111]);
    Scenario::every_order(3, &[Split(0b100), Heal]).leaves(&[0b011, 0b111]);
    Scenario::every_order(3, &[Split(0b100), Kick(1), Heal]).leaves(&[0, 0b101, 0b110]);
    Scenario::few_detours(2, &[Split(0b0011), Heal]).leaves(&[0, 0b1111]);
}

#[test]
fn a_link_that_is_down_one_way_costs_one_peer() {
    Scenario::every_order(3, &[Mute(0b010, 0b001)]).leaves(&[0b101]);
    Scenario::every_order(3, &[Mute(0b001, 0b010)]).leaves(&[0b101]);
    Scenario::every_order(3, &[Mute(0b110, 0b001)]).leaves(&[0b110]);
    Scenario::few_detours(3, &[Mute(0b0010, 0b0100)]).leaves(&[0b1011]);
    Scenario::few_detours(3, &[Mute(0b1110, 0b0001)]).leaves(&[0b1110]);
}

#[test]
fn the_rematch_starts_whatever_happens_as_the_match_closes() {
    Scenario::every_order(3, &[Leave(2)]).at_the_finish().leaves(&[0b011]);
    Scenario::every_order(3, &[Crash(2)]).at_the_finish().leaves(&[0b011]);
    // The guests play on only if the host had started the rematch.
    Scenario::every_order(3, &[Crash(0)]).at_the_finish().leaves(&[0, 0b110]);
    let brief_outage = Scenario::every_order(3, &[Split(0b100), Heal]).at_the_finish();
    Scenario { detours: Some(3), ..brief_outage }.leaves(&[0b011, 0b111]);
    Scenario::few_detours(2, &[Leave(3)]).at_the_finish().leaves(&[0b0111]);
}
