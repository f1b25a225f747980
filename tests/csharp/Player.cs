using System;
using Framelock;

/// <summary>One side of a match on the external transport. Each side's route is its seat.</summary>
internal sealed class Player : IDisposable
{
    public readonly Session Session;
    public readonly int Seat;
    public uint Frames, Checksum;
    public bool Started;

    public Player(int seat, Action<FramelockConfig> adjust)
    {
        var config = FramelockConfig.For<ushort>();
        config.Transport = TransportKind.External;
        config.Pacing = Pacing.Tick;
        config.GameId = "tésts";
        adjust(config);
        Seat = seat;
        Session = new Session(config);
        Session.AddLocalPlayer(seat);
        Session.AddExternalPlayer(1 - seat, (ulong)(1 - seat));
        Session.Connect();
    }

    public void PlayUpTo(uint frames)
    {
        while (Session.TryPollEvent(out FramelockEvent next)) Started |= next.Kind == EventKind.MatchStarted;
        if (Frames == frames || Session.TimeUntilTick != TimeSpan.Zero) return;
        Session.PushLocalInput(Seat, (ushort)(Frames * 3 + Seat));
        Session.PollRemoteInput();
        if (Session.StepFrame(out uint frame) != Result.Ok) return;
        Expect.That(frame == Frames++, "frames count from 0");
        Checksum = (Checksum * 31 + Session.FrameInput<ushort>(0)) * 31 + Session.FrameInput<ushort>(1);
    }

    public void Dispose() => Session.Dispose();
}
