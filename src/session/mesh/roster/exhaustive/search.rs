//! The walk through every state of a scenario.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::interner::{FastHash, Interner, hash_of};
use super::join_coordinator::ModelJoiner;
use super::machine::{Machine, MachineInput, ModelPacket};
use super::{InitialStage, InjectedFault, MOST_MACHINES, MachineId, Machines, Scenario};
use crate::common::ids::{SmallId, peer};
use crate::format::wire::roster::Member;
use crate::session::mesh::roster::tests::member;

/// Waits of just over the dispute timeout. More than this many counts as a deadlock.
const MOST_WAITS: u8 = 12;

/// Each set of machines that goes on in some end, in order.
pub fn outcomes(scenario: Scenario) -> Vec<u16> {
    let everyone = scenario.machines().iter();
    let pairs = everyone.clone().flat_map(|a| everyone.clone().map(move |b| (a, b)));
    let mut search = StateSearch {
        scenario,
        pairs: pairs.filter(|(a, b)| a != b).collect(),
        machines: Interner::new(),
        packets: Interner::new(),
        queues: Interner::new(),
        effects: HashMap::default(),
        agreeing: HashSet::default(),
        outcomes: BTreeSet::new(),
        trail: Vec::new(),
    };
    search.run();
    search.outcomes.iter().copied().collect()
}

#[derive(Clone, Copy, Hash)]
struct World {
    machines: [u32; MOST_MACHINES],
    /// By sender, then receiver.
    queues: [[u32; MOST_MACHINES]; MOST_MACHINES],
    /// For each receiver, the senders whose links to it are down.
    unheard: [Machines; MOST_MACHINES],
    /// A bit for each of the scenario's faults that has struck.
    injected: u8,
    waits: u8,
}

impl World {
    fn carries(&self, from: MachineId, to: MachineId) -> bool {
        !self.unheard[to.index()].contains(from)
    }

    fn mute(&mut self, from: u16, to: u16) {
        for to in Machines::from_bits(to.into()).iter().take_while(|to| to.index() < MOST_MACHINES)
        {
            self.unheard[to.index()] |= Machines::from_bits(from.into());
        }
    }
}

/// What a machine is given: a packet by its number, or any other input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stimulus {
    ModelPacket(MachineId, u32),
    Other(MachineInput),
}

/// The machine afterwards, and what it sends to whom.
type Effect = (u32, Vec<(MachineId, u32)>);

/// What leads from one world to the next.
#[derive(Clone, Copy)]
enum Transition {
    /// The next packet on the link from the first machine to the second arrives.
    Deliver(MachineId, MachineId, u32),
    Give(MachineId, MachineInput),
    Handshake((MachineId, MachineInput), (MachineId, MachineInput)),
    /// The scenario's fault with this index.
    Inject(usize),
    Wait,
}

struct StateSearch {
    scenario: Scenario,
    pairs: Vec<(MachineId, MachineId)>,
    machines: Interner<Machine>,
    packets: Interner<ModelPacket>,
    queues: Interner<Vec<u32>>,
    /// A machine's steps repeat all over the search, so each is worked out once.
    effects: HashMap<(u32, Stimulus), Effect, FastHash>,
    /// The pairs of machines that have been checked.
    agreeing: HashSet<(u32, u32), FastHash>,
    outcomes: BTreeSet<u16>,
    /// The steps to the present world.
    trail: Vec<Transition>,
}

impl StateSearch {
    fn machine(&self, world: &World, id: MachineId) -> &Machine {
        self.machines.get(world.machines[id.index()])
    }

    fn queue(&self, world: &World, from: MachineId, to: MachineId) -> &[u32] {
        self.queues.get(world.queues[from.index()][to.index()])
    }

    fn up(&self, world: &World) -> Machines {
        self.scenario.machines().iter().filter(|id| self.machine(world, *id).is_up()).collect()
    }

    fn give(&mut self, world: &mut World, id: MachineId, input: MachineInput) {
        self.apply(world, id, Stimulus::Other(input));
    }

    fn apply(&mut self, world: &mut World, id: MachineId, cause: Stimulus) {
        let before = world.machines[id.index()];
        let effect = self.effects.entry((before, cause)).or_insert_with(|| {
            let mut machine = self.machines.get(before).clone();
            let sent = match cause {
                Stimulus::ModelPacket(from, packet) => {
                    machine.receive(from, self.packets.get(packet))
                }
                Stimulus::Other(input) => machine.handle(input),
            };
            let sent =
                sent.into_iter().map(|(to, packet)| (to, self.packets.number(packet))).collect();
            (self.machines.number(machine), sent)
        });
        let (after, sent) = effect.clone();
        world.machines[id.index()] = after;
        for other in self.scenario.machines().iter().filter(|other| *other != id) {
            let new = sent.iter().filter(|(to, _)| *to == other).map(|(_, packet)| *packet);
            self.extend_queue(world, id, other, new);
            self.extend_queue(world, other, id, std::iter::empty());
        }
    }

    /// Packets that their receiver would ignore are dropped at once, which spares many states.
    fn extend_queue(
        &mut self,
        world: &mut World,
        from: MachineId,
        to: MachineId,
        new: impl Iterator<Item = u32> + Clone,
    ) {
        let old = self.queue(world, from, to);
        let receiver = self.machine(world, to);
        let is_accepted = |packet: &u32| receiver.accepts(from, self.packets.get(*packet));
        if new.clone().next().is_some() || !old.iter().all(is_accepted) {
            let queue = old.iter().copied().chain(new).filter(is_accepted).collect();
            world.queues[from.index()][to.index()] = self.queues.number(queue);
        }
    }

    fn can_inject(&self, world: &World, fault: InjectedFault) -> bool {
        match fault {
            InjectedFault::Crash(id) | InjectedFault::Leave(id) | InjectedFault::Restart(id) => {
                self.machine(world, MachineId(id)).has_started()
            }
            InjectedFault::Heal => world.unheard != [Machines::NONE; _],
            _ => true,
        }
    }

    fn inject(&mut self, world: &mut World, index: usize) {
        world.injected |= 1 << index;
        let newcomer = self.scenario.newcomer(index);
        let call = |id, ticket| {
            MachineInput::Call(ModelJoiner {
                member: Member { token: newcomer.token(), ..member(id) },
                ticket,
            })
        };
        match self.scenario.faults[index] {
            InjectedFault::Crash(id) => self.give(world, MachineId(id), MachineInput::Crash),
            InjectedFault::Leave(id) => self.give(world, MachineId(id), MachineInput::Leave),
            InjectedFault::Kick(id) => self.give(world, MachineId(0), MachineInput::Kick(peer(id))),
            fault @ (InjectedFault::Return(id) | InjectedFault::Restart(id)) => {
                if matches!(fault, InjectedFault::Restart(_)) {
                    self.give(world, MachineId(id), MachineInput::Crash);
                }
                let ticket = self.machine(world, MachineId(id)).ticket().expect("it has started");
                self.give(world, newcomer, call(ticket.peer.index() as u8, Some(ticket)));
            }
            InjectedFault::Join(id) => self.give(world, newcomer, call(id, None)),
            InjectedFault::Mute(from, to) => world.mute(from, to),
            InjectedFault::Split(side) => {
                world.mute(side, !side);
                world.mute(!side, side);
            }
            InjectedFault::Heal => world.unheard = [Machines::NONE; _],
        }
    }

    fn take(&mut self, world: &mut World, step: Transition) {
        match step {
            Transition::Deliver(from, to, packet) => {
                let rest = self.queue(world, from, to)[1..].to_vec();
                world.queues[from.index()][to.index()] = self.queues.number(rest);
                self.apply(world, to, Stimulus::ModelPacket(from, packet));
            }
            Transition::Give(id, input) => self.give(world, id, input),
            Transition::Handshake((caller, first), (called, second)) => {
                // What the first end sends must find the link up at the second.
                let mut early = *world;
                self.give(&mut early, caller, first);
                let caller_before = world.machines[caller.index()];
                world.machines[caller.index()] = early.machines[caller.index()];
                self.give(world, called, second);
                world.machines[caller.index()] = caller_before;
                self.give(world, caller, first);
            }
            Transition::Inject(index) => self.inject(world, index),
            Transition::Wait => {
                assert!(world.waits < MOST_WAITS, "{:?} wait for ever", self.up(world));
                world.waits += 1;
                for id in self.up(world).iter() {
                    self.give(world, id, MachineInput::Wait);
                }
            }
        }
    }

    /// What must happen sooner or later, and what only may.
    fn steps(&self, world: &World) -> [Vec<Transition>; 2] {
        let (mut must, mut may) = (Vec::new(), Vec::new());
        for &(from, to) in &self.pairs {
            let (sender, receiver) = (self.machine(world, from), self.machine(world, to));
            if !receiver.is_up() {
                continue;
            }
            let is_up = world.carries(from, to);
            let is_heard = is_up && sender.talks_to(to);
            must.extend(receiver.timeout_for(from, is_heard).map(|it| Transition::Give(to, it)));
            if is_heard {
                let inputs = [sender.backfill_for(receiver), receiver.welcome_for(sender)];
                must.extend(inputs.into_iter().flatten().map(|it| Transition::Give(to, it)));
            } else if is_up && world.carries(to, from) {
                let inputs = sender.handshake_with(receiver);
                must.extend(
                    inputs.map(|(ours, theirs)| Transition::Handshake((from, ours), (to, theirs))),
                );
            }
            if let Some(packet) = self.queue(world, from, to).first().filter(|_| is_up) {
                // A goodbye may be lost, since nobody resends it for long.
                let list = if is_heard { &mut must } else { &mut may };
                list.push(Transition::Deliver(from, to, *packet));
            }
        }
        for id in self.scenario.machines().iter() {
            must.extend(
                self.machine(world, id).next_by_itself().map(|it| Transition::Give(id, it)),
            );
        }
        for (index, fault) in self.scenario.faults.iter().enumerate() {
            if world.injected >> index & 1 == 0 && self.can_inject(world, *fault) {
                may.push(Transition::Inject(index));
            }
        }
        [must, may]
    }

    fn check_safety(&mut self, world: &World) {
        for &(a, b) in self.pairs.iter().filter(|(a, b)| a.0 < b.0) {
            if self.agreeing.insert((world.machines[a.index()], world.machines[b.index()])) {
                self.machine(world, a).assert_agrees_with(self.machine(world, b));
            }
        }
    }

    /// Nothing but time can move this world on. Returns a wait, unless all is settled.
    fn check_liveness(&mut self, world: &World) -> Option<Transition> {
        let up = self.up(world);
        if !up.iter().all(|id| self.machine(world, id).plays_with(up, self.scenario.start)) {
            return Some(Transition::Wait);
        } else if world.injected.count_ones() as usize == self.scenario.faults.len() {
            self.outcomes.insert(up.mesh_bits());
        }
        None
    }

    fn first_world(&mut self) -> World {
        let empty = self.queues.number(Vec::new());
        let mut world = World {
            machines: [0; _],
            queues: [[empty; _]; _],
            unheard: [Machines::NONE; _],
            injected: 0,
            waits: 0,
        };
        for (at, machine) in Machine::all_of(&self.scenario).into_iter().enumerate() {
            world.machines[at] = self.machines.number(machine);
        }
        for id in self.up(&world).iter() {
            match self.scenario.start {
                InitialStage::Lobby => self.give(&mut world, id, MachineInput::Ready),
                InitialStage::Finish => self.give(&mut world, id, MachineInput::Finish),
                InitialStage::IdleLobby | InitialStage::Match => {}
            }
        }
        world
    }

    fn run(&mut self) {
        // For each world, the most detours that were left on reaching it.
        let mut seen = HashMap::<u64, Option<u8>, FastHash>::default();
        let mut stack = vec![(self.first_world(), self.scenario.detours, 0, None)];
        while let Some((mut world, detours, depth, step)) = stack.pop() {
            self.trail.truncate(depth);
            self.trail.extend(step);
            if let Some(step) = step {
                self.take(&mut world, step);
            }
            let hash = hash_of(&world);
            if seen.get(&hash).is_some_and(|most| *most >= detours) {
                continue;
            }
            seen.insert(hash, detours);
            self.check_safety(&world);
            let [must, may] = self.steps(&world);
            let fair = must.first().copied().or_else(|| self.check_liveness(&world));
            let next = |detours, step| (world, detours, self.trail.len(), Some(step));
            if detours != Some(0) {
                let fewer = detours.map(|left| left - 1);
                stack.extend(must.iter().skip(1).map(|step| next(fewer, *step)));
            }
            stack.extend(may.into_iter().chain(fair).map(|step| next(detours, step)));
        }
        println!("{} states for {:?}", seen.len(), self.scenario.faults);
    }
}

impl Drop for StateSearch {
    fn drop(&mut self) {
        for step in self.trail.iter().filter(|_| std::thread::panicking()) {
            match *step {
                Transition::Deliver(from, to, packet) => {
                    println!("{} -> {}: {}", from.0, to.0, self.packets.get(packet))
                }
                Transition::Give(id, input) => println!("{}: {input:?}", id.0),
                Transition::Handshake((caller, _), (called, _)) => {
                    println!("{} connects to {}", caller.0, called.0)
                }
                Transition::Inject(index) => println!("{:?}", self.scenario.faults[index]),
                Transition::Wait => println!("all wait"),
            }
        }
    }
}
