using System;

namespace Framelock.Samples
{
    /// <summary>One player's input: what is held now.</summary>
    public struct Pad
    {
        public sbyte Stick;
        public byte Dash;
    }

    /// <summary>One player's part of the race.</summary>
    public struct Racer
    {
        public int Position;

        /// <summary>Where it was a frame ago, for drawing between the two.</summary>
        public int Previous;

        public void Step(Pad pad)
        {
            Previous = Position;
            Position = Math.Max(0, Math.Min(Race.Length, Position + pad.Stick * 5 + (pad.Dash != 0 ? 60 : 0)));
        }
    }

    /// <summary>
    /// The simulation. It uses only whole numbers and the pads, so every machine agrees. It is a struct
    /// with no references in it, so assigning it copies all of it, which is what prediction needs.
    /// </summary>
    public struct Race
    {
        public const int Length = 1000;

        public Racer First, Second;

        public ulong Checksum => (ulong)(First.Position * (Length + 1) + Second.Position);

        public void Step(Pad first, Pad second)
        {
            First.Step(first);
            Second.Step(second);
        }
    }
}
