using System;
using System.Collections.Generic;
using Framelock;

/// <summary>A game that hashes all that it is given: the same loop plays, watches and replays.</summary>
internal sealed class Machine
{
    public readonly Session Session;

    // Reserved up front, so that the test for garbage sees only the wrapper's.
    public readonly List<ulong> States = new List<ulong>(4096);
    public readonly List<FramelockEvent> Events = new List<FramelockEvent>(64);
    public readonly List<(uint Frame, int Player, int Size, byte Last)> Commands = new List<(uint, int, int, byte)>(256);

    /// <summary>The frames that came with a snapshot.</summary>
    public readonly List<uint> Loads = new List<uint>();
    public uint BugAt = uint.MaxValue, LastFrame = uint.MaxValue;
    public int EmptySeats;
    public bool GivesChecksums = true;
    private readonly byte[] buffer = new byte[Constants.MaxCommandSize];

    public Machine(Session session) => Session = session;

    public FramelockMatchInfo Match => Session.TryGetMatchInfo(out FramelockMatchInfo match) ? match : default;

    public bool Saw(EventKind kind) => Events.Exists(seen => seen.Kind == kind);

    public FramelockEvent First(EventKind kind) => Events.Find(seen => seen.Kind == kind);

    public void Turn()
    {
        if (Session.TimeUntilTick == TimeSpan.Zero) Step();
    }

    public void Step()
    {
        while (Session.TryPollEvent(out FramelockEvent next)) Events.Add(next);
        for (int index = 0, seat; (seat = Session.LocalPlayer(index)) >= 0; index++)
            if (Session.WantsInput(seat)) Session.PushLocalInput(seat, (ushort)(States.Count * 3 + seat));
        Session.PollRemoteInput();
        if (Session.StepFrame(out uint frame) == Result.Ok) Simulate(frame);
        if (Session.WantsSnapshot) Session.GiveSnapshot(BitConverter.GetBytes(States[States.Count - 1]));
    }

    private void Load(uint frame, byte[] snapshot)
    {
        Loads.Add(frame);
        States.Clear();
        States.AddRange(new ulong[frame - 1]);
        States.Add(BitConverter.ToUInt64(snapshot, 0));
    }

    private void Simulate(uint frame)
    {
        if (frame == 0) States.Clear();
        if (Session.GetSnapshot() is byte[] snapshot) Load(frame, snapshot);
        ulong state = frame == 0 ? Match.Seed : States[States.Count - 1];
        EmptySeats = 0;
        for (int player = 0; player < Session.PlayerCount; player++)
        {
            if (!Session.TryGetFrameInput(player, out ushort input)) EmptySeats |= 1 << player;
            state = state * 31 + input;
        }
        for (int index = 0; Session.TryGetFrameCommand(index, buffer, out int player, out int size); index++)
        {
            Commands.Add((frame, player, size, buffer[size - 1]));
            state = state * 31 + (ulong)size;
        }
        state += (ulong)EmptySeats + (frame == BugAt ? 1u : 0u);
        States.Add(state);
        if (GivesChecksums) Session.SetChecksum(state);
        if (frame == LastFrame) Session.FinishMatch(frame);
    }
}
