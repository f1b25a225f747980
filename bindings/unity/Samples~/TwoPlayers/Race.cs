namespace Framelock.Samples
{
    /// <summary>One player's input: what is held now.</summary>
    public struct Pad
    {
        public sbyte Stick;
        public byte Dash;
    }

    /// <summary>The simulation. It uses only whole numbers and the pads, so every machine agrees.</summary>
    public sealed class Race
    {
        public const int Length = 1000;

        public readonly int[] Positions = new int[2];

        public void Step(int player, Pad pad)
        {
            int moved = Positions[player] + pad.Stick * 5 + (pad.Dash != 0 ? 60 : 0);
            Positions[player] = System.Math.Max(0, System.Math.Min(Length, moved));
        }
    }
}
