// A whole online match, and the twin of samples/c/first_match.c: either can play the other.
//
//   FirstMatch host 7000
//   FirstMatch join 192.0.2.1:7000
//
// Then, optionally and in this order: the delay mode, fake lag and jitter in ms (one way), fake
// loss in percent, and the number of frames to play.
using System;
using System.Globalization;
using Framelock;

// Input is plain bytes of absolute state: what is held now, not what has changed.
internal struct Pad
{
    public byte Buttons;
    public sbyte Stick;
}

internal static class FirstMatch
{
    // Your simulation goes here. It must depend on nothing but its state and the pads.
    private static uint Update(uint state, Pad pad) => (state ^ pad.Buttons ^ (uint)(byte)pad.Stick << 8) * 16777619;

    private static int Main(string[] args)
    {
        if (args.Length < 2 || (args[0] != "host" && args[0] != "join"))
        {
            Console.Error.WriteLine("usage: FirstMatch host PORT | join HOST:PORT [MODE [LAG [JITTER [LOSS [FRAMES]]]]]");
            return 2;
        }
        try
        {
            return Play(args) ? 0 : 1;
        }
        catch (Exception error) when (error is FramelockException || error is FormatException || error is OverflowException || error is ArgumentException)
        {
            Console.Error.WriteLine($"error: {error.Message}");
            return 1;
        }
    }

    private static bool Play(string[] args)
    {
        uint Number(int index, uint otherwise) => index < args.Length ? uint.Parse(args[index], CultureInfo.InvariantCulture) : otherwise;
        bool hosting = args[0] == "host";
        int seat = hosting ? 0 : 1;
        uint frames = Number(6, 300);

        var config = FramelockConfig.For<Pad>();
        config.GameId = "first match 1"; // Change it whenever the simulation changes.
        config.AutoReady = false; // Or a rematch would follow the finish at once.
        config.BindAddress = hosting ? ":" + args[1] : null;
        config.Pacing = Pacing.Tick; // We have no vsync, so the library keeps time.
        if (args.Length > 2) config.DelayMode = (DelayMode)Enum.Parse(typeof(DelayMode), args[2], true);
        config.FakeLagMs = Number(3, 0);
        config.FakeJitterMs = Number(4, 0);
        config.FakeLossPercent = Number(5, 0);

        using var session = new Session(config);
        session.AddLocalPlayer(seat);
        session.AddRemotePlayer(1 - seat, hosting ? null : args[1]);
        session.Connect();
        session.SetReady(true);
        if (hosting) Console.WriteLine($"listening on port {session.LocalPort}");

        var bot = new Random(seat);
        Pad pad = default;
        uint state = 2166136261, played = 0;
        Result stepped = Result.NotReady;
        bool finished = false;
        while (!finished && stepped != Result.Ended)
        {
            session.WaitForFrame(TimeSpan.FromMilliseconds(100));
            if (bot.Next(8) == 0) pad = new Pad { Buttons = (byte)bot.Next(256), Stick = (sbyte)bot.Next(-64, 64) };
            session.PushLocalInput(seat, pad);
            session.PollRemoteInput();
            stepped = session.StepFrame(out uint frame);
            if (stepped == Result.Ok)
            {
                for (int player = 0; player < 2; player++) state = Update(state, session.FrameInput<Pad>(player));
                if (++played >= frames) session.FinishMatch(frame);
            }
            while (session.TryPollEvent(out FramelockEvent next))
            {
                Console.WriteLine(next.Text);
                // There is a result only once the other side has confirmed the last frame.
                if (next.Kind == EventKind.MatchFinished) finished = true;
            }
        }

        FramelockStats stats = session.GetStats();
        Console.WriteLine($"round trip {stats.RoundTripUs / 1e3:F1} ms, delay {stats.DelayFrames}, frames {played}, stalls {stats.Stalls}, checksum {state:x8}");
        return finished;
    }
}
